alter table "teams" add column "acceptance" json not null default '{"criteria":[],"verdict":null,"fixRounds":0}';
alter table "teams" add column "forge" json;
alter table "teams" add column "checks" json not null default '[]';
alter table "teams" add column "assumedBase" text collate "C";
alter table "teams" add column "greenKeys" json not null default '[]';
alter table "teams" add column "lastPassed" json;
alter table "teams" add column "lastFailed" text collate "C";
alter table "teams" add column "mendTask" text collate "C";
alter table "teams" add column "notes" text collate "C";
alter table "teams" add column "baseCheck" json;
alter table "teams" add column "baseSeen" json;

alter table "tasks" add column "delayed" boolean not null default false;
alter table "tasks" add column "acceptance" json;
alter table "tasks" add column "override" json;
alter table "tasks" add column "guessFailed" boolean not null default false;
alter table "tasks" add column "race" json;
alter table "tasks" add column "entrants" json;
alter table "tasks" add column "plan" text collate "C";
alter table "tasks" add column "notes" text collate "C";
alter table "tasks" add column "caveats" json not null default '[]';
alter table "tasks" add column "checksParts" boolean not null default false;
alter table "tasks" add column "upkeep" json;
alter table "tasks" add column "dropped" boolean not null default false;

alter table "attempts" add column "work" json;
alter table "attempts" add column "metadata" json;
alter table "attempts" add column "reviewer" text collate "C";
alter table "attempts" add column "message" text collate "C";
alter table "attempts" add column "profile" text collate "C";
alter table "attempts" add column "agent" text collate "C";
alter table "attempts" add column "model" text collate "C";
alter table "attempts" add column "withdrawn" text collate "C";
alter table "attempts" add column "passed" boolean not null default false;
alter table "attempts" add column "conversation" json;
alter table "attempts" add column "killed" boolean not null default false;

alter table "members" add column "model" text collate "C";
alter table "members" add column "fallback" text collate "C";
alter table "members" add column "stopCause" text collate "C";

alter table "asks" add column "topic" json;

alter table "runners" add column "workers" bigint;

alter table "outages" add column "seenAt" double precision not null default 0;
alter table "outages" add column "lasting" boolean not null default false;
alter table "outages" add column "totalMs" double precision not null default 0;

create index "tasks_team_plan" on "tasks" ("team", "plan") where "plan" is not null;

create table "tallies" (
  "team" text collate "C" not null,
  "period" double precision not null,
  "profile" text collate "C" not null,
  "model" text collate "C" not null,
  "tokens" double precision not null,
  "usd" double precision not null,
  "unpriced" double precision not null,
  "activeMs" double precision not null,
  "landed" bigint not null,
  "firstTry" bigint not null,
  primary key ("period", "team", "profile", "model")
);

-- Format 1 had these facts only as text. 2-rows.sql fills in the rest, for which both databases take the same SQL.

update "asks"
  set "topic" = json_build_object('kind', 'account', 'team', "subject"::json ->> 0, 'scope', "subject"::json ->> 1)
  where "kind" = 'budget' and "subject" is not null;

update "events" set "data" = (left("data"::text, -1) || ',"edits":true}')::json
where "type" = 'work.kept' and "data"::text like '% did not submit these edits"%';
