alter table "teams" add column "acceptance" json_text not null default '{"criteria":[],"verdict":null,"fixRounds":0}';
alter table "teams" add column "forge" json_text;
alter table "teams" add column "checks" json_text not null default '[]';
alter table "teams" add column "assumedBase" text;
alter table "teams" add column "greenKeys" json_text not null default '[]';
alter table "teams" add column "lastPassed" json_text;
alter table "teams" add column "lastFailed" text;
alter table "teams" add column "mendTask" text;
alter table "teams" add column "notes" text;
alter table "teams" add column "baseCheck" json_text;
alter table "teams" add column "baseSeen" json_text;

alter table "tasks" add column "delayed" boolean not null default false;
alter table "tasks" add column "acceptance" json_text;
alter table "tasks" add column "override" json_text;
alter table "tasks" add column "guessFailed" boolean not null default false;
alter table "tasks" add column "race" json_text;
alter table "tasks" add column "entrants" json_text;
alter table "tasks" add column "plan" text;
alter table "tasks" add column "notes" text;
alter table "tasks" add column "caveats" json_text not null default '[]';
alter table "tasks" add column "checksParts" boolean not null default false;
alter table "tasks" add column "upkeep" json_text;
alter table "tasks" add column "dropped" boolean not null default false;

alter table "attempts" add column "work" json_text;
alter table "attempts" add column "metadata" json_text;
alter table "attempts" add column "reviewer" text;
alter table "attempts" add column "message" text;
alter table "attempts" add column "profile" text;
alter table "attempts" add column "agent" text;
alter table "attempts" add column "model" text;
alter table "attempts" add column "withdrawn" text;
alter table "attempts" add column "passed" boolean not null default false;
alter table "attempts" add column "conversation" json_text;
alter table "attempts" add column "killed" boolean not null default false;

alter table "members" add column "model" text;
alter table "members" add column "fallback" text;
alter table "members" add column "stopCause" text;

alter table "asks" add column "topic" json_text;

alter table "runners" add column "workers" integer;

alter table "outages" add column "seenAt" real not null default 0;
alter table "outages" add column "lasting" boolean not null default false;
alter table "outages" add column "totalMs" real not null default 0;

create index "tasks_team_plan" on "tasks" ("team", "plan") where "plan" is not null;

create table "tallies" (
  "team" text not null,
  "period" real not null,
  "profile" text not null,
  "model" text not null,
  "tokens" real not null,
  "usd" real not null,
  "unpriced" real not null,
  "activeMs" real not null,
  "landed" integer not null,
  "firstTry" integer not null,
  primary key ("period", "team", "profile", "model")
);

-- Format 1 had these facts only as text. 2-rows.sql fills in the rest, for which both databases take the same SQL.

update "asks"
  set "topic" = json_object('kind', 'account', 'team', json_extract("subject", '$[0]'), 'scope', json_extract("subject", '$[1]'))
  where "kind" = 'budget' and "subject" is not null;

update "events" set "data" = json_set("data", '$.edits', json('true'))
where "type" = 'work.kept' and json_extract("data", '$.reason') = "member" || ' did not submit these edits';
