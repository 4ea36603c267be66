-- Text has the collation "C", which sorts by bytes as SQLite does. JSON is `json`, since `jsonb` would reorder keys
-- and refuse \u0000.

create table "teams" (
  "name" text collate "C" not null,
  "goal" text collate "C" not null,
  "folder" text collate "C" not null,
  "mode" text collate "C" not null,
  "status" text collate "C" not null,
  "reason" text collate "C",
  "settingsId" bigint not null,
  "lead" text collate "C",
  "branch" text collate "C",
  "baseRef" text collate "C",
  "base" text collate "C",
  "tip" text collate "C",
  "remote" text collate "C",
  "prepared" boolean not null,
  "gated" boolean not null,
  "verified" boolean not null,
  "lander" text collate "C",
  "intent" json,
  "wish" text collate "C",
  "prose" json,
  "creator" json,
  "taskCount" bigint not null,
  "createdAt" double precision not null,
  "endedAt" double precision,
  primary key ("name")
);

create table "settings" (
  "id" bigint generated always as identity primary key not null,
  "team" text collate "C" not null,
  "settings" json not null,
  "options" json not null
);

create table "tasks" (
  "seq" bigint generated always as identity primary key not null,
  "team" text collate "C" not null,
  "id" text collate "C" not null,
  "kind" text collate "C" not null,
  "title" text collate "C" not null,
  "body" text collate "C" not null,
  "activeForm" text collate "C",
  "status" text collate "C" not null,
  "reason" text collate "C",
  "profile" text collate "C",
  "run" text collate "C",
  "check" text collate "C",
  "expects" text collate "C" not null,
  "touches" json not null,
  "workspace" text collate "C" not null,
  "review" text collate "C",
  "reviewer" text collate "C",
  "rough" boolean not null,
  "priority" double precision not null,
  "rank" bigint not null,
  "unmet" bigint not null,
  "notBefore" double precision,
  "partOf" text collate "C",
  "split" boolean not null,
  "follows" text collate "C",
  "merges" text collate "C",
  "assignee" text collate "C",
  "owner" text collate "C",
  "attempt" bigint,
  "attempts" bigint not null,
  "maxAttempts" bigint not null,
  "failures" bigint not null,
  "setbacks" bigint not null,
  "signature" text collate "C",
  "summary" text collate "C",
  "metadata" json,
  "work" json,
  "commit" text collate "C",
  "output" text collate "C",
  "conversation" json,
  "budget" json,
  "createdBy" text collate "C" not null,
  "ceiling" text collate "C",
  "vetted" boolean not null,
  "key" text collate "C",
  "pane" json,
  "archived" boolean not null,
  "createdAt" double precision not null,
  "updatedAt" double precision not null
);

create table "links" (
  "team" text collate "C" not null,
  "task" text collate "C" not null,
  "after" text collate "C" not null,
  primary key ("team", "task", "after")
);

create table "attempts" (
  "id" bigint generated always as identity primary key not null,
  "team" text collate "C" not null,
  "task" text collate "C" not null,
  "job" text collate "C" not null,
  "member" text collate "C" not null,
  "token" text collate "C" not null,
  "runner" text collate "C",
  "expiresAt" double precision,
  "status" text collate "C" not null,
  "outcome" text collate "C",
  "folder" text collate "C",
  "base" text collate "C",
  "commit" text collate "C",
  "cleared" boolean not null,
  "summary" text collate "C",
  "reason" text collate "C",
  "evidence" text collate "C",
  "startedAt" double precision not null,
  "submittedAt" double precision,
  "endedAt" double precision
);

create table "members" (
  "team" text collate "C" not null,
  "name" text collate "C" not null,
  "key" text collate "C" not null,
  "role" text collate "C" not null,
  "outside" boolean not null,
  "profile" text collate "C",
  "agent" text collate "C",
  "color" text collate "C" not null,
  "status" text collate "C" not null,
  "reason" text collate "C",
  "permissions" text collate "C",
  "createdBy" text collate "C" not null,
  "ceiling" text collate "C",
  "proposing" boolean not null,
  "prompt" text collate "C",
  "task" text collate "C",
  "caller" text collate "C",
  "depth" bigint not null,
  "errand" json,
  "isolated" boolean not null,
  "shutdownBy" text collate "C",
  "wish" text collate "C",
  "nudges" bigint not null,
  "refusals" bigint not null,
  "conversation" json,
  "runner" text collate "C",
  "host" text collate "C",
  "activity" text collate "C",
  "pane" json,
  "createdAt" double precision not null,
  "updatedAt" double precision not null,
  primary key ("team", "key")
);

create table "messages" (
  "id" bigint generated always as identity primary key not null,
  "team" text collate "C" not null,
  "kind" text collate "C" not null,
  "from" text collate "C" not null,
  "to" text collate "C",
  "task" text collate "C",
  "text" text collate "C" not null,
  "summary" text collate "C",
  "data" json,
  "wakes" text collate "C" not null,
  "status" text collate "C" not null,
  "reason" text collate "C",
  "reader" text collate "C",
  "tries" bigint not null,
  "hops" bigint not null,
  "key" text collate "C",
  "createdAt" double precision not null,
  "updatedAt" double precision not null
);

create table "asks" (
  "id" bigint generated always as identity primary key not null,
  "team" text collate "C" not null,
  "kind" text collate "C" not null,
  "from" text collate "C" not null,
  "task" text collate "C",
  "text" text collate "C" not null,
  "subject" text collate "C",
  "rules" json not null,
  "pauses" boolean not null,
  "status" text collate "C" not null,
  "response" text collate "C",
  "decidedBy" text collate "C",
  "used" boolean not null,
  "notified" boolean not null,
  "createdAt" double precision not null,
  "decidedAt" double precision
);

create table "comments" (
  "id" bigint generated always as identity primary key not null,
  "team" text collate "C" not null,
  "task" text collate "C" not null,
  "author" text collate "C" not null,
  "text" text collate "C" not null,
  "createdAt" double precision not null
);

create table "spending" (
  "team" text collate "C" not null,
  "scope" text collate "C" not null,
  "turns" bigint not null,
  "tokens" double precision not null,
  "usd" double precision not null,
  "unpriced" double precision not null,
  "activeMs" double precision not null,
  "toolUses" bigint not null,
  "grants" bigint not null,
  "warned" boolean not null,
  primary key ("team", "scope")
);

create table "runners" (
  "id" text collate "C" not null,
  "team" text collate "C" not null,
  "machine" text collate "C" not null,
  "host" text collate "C" not null,
  "pid" bigint not null,
  "started" text collate "C" not null,
  "expiresAt" double precision not null,
  primary key ("id")
);

create table "outages" (
  "provider" text collate "C" not null,
  "reason" text collate "C" not null,
  "tries" bigint not null,
  "until" double precision not null,
  primary key ("provider")
);

create table "logs" (
  "id" bigint generated always as identity primary key not null,
  "team" text collate "C" not null,
  "member" text collate "C" not null,
  "task" text collate "C",
  "kind" text collate "C" not null,
  "text" text collate "C" not null,
  "at" double precision not null
);

create table "notes" (
  "scope" text collate "C" not null,
  "path" text collate "C" not null,
  "text" text collate "C" not null,
  "author" text collate "C" not null,
  "updatedAt" double precision not null,
  primary key ("scope", "path")
);

create table "events" (
  "id" bigint generated always as identity primary key not null,
  "at" double precision not null,
  "team" text collate "C" not null,
  "task" text collate "C",
  "member" text collate "C",
  "type" text collate "C" not null,
  "data" json not null
);

create unique index "tasks_team_id" on "tasks" ("team", "id");
create unique index "tasks_team_key" on "tasks" ("team", "key") where "key" is not null;
create index "tasks_team_status" on "tasks" ("team", "status", "priority" desc, "rank" desc, "seq");
create index "tasks_team_partOf" on "tasks" ("team", "partOf") where "partOf" is not null;
create index "tasks_team_follows" on "tasks" ("team", "follows") where "follows" is not null;
create index "tasks_team_notBefore" on "tasks" ("team", "notBefore") where "notBefore" is not null;
create index "links_team_after" on "links" ("team", "after", "task");
create index "attempts_team_task" on "attempts" ("team", "task");
create index "attempts_team_status" on "attempts" ("team", "status");
create index "messages_team_status" on "messages" ("team", "status", "to");
create unique index "messages_team_key" on "messages" ("team", "key") where "key" is not null;
create index "asks_team_status" on "asks" ("team", "status");
create index "comments_team_task" on "comments" ("team", "task");
create index "logs_team_id" on "logs" ("team", "id");
create index "logs_team_task" on "logs" ("team", "task") where "task" is not null;
create index "logs_team_member" on "logs" ("team", "member");
create index "events_team_id" on "events" ("team", "id");

-- Each connection's last commit, from which a client learns the fate of a commit that got no answer.
create table receipts
  (connection uuid primary key, serial bigint not null, at timestamptz not null default now());
