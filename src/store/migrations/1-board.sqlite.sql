create table "teams" (
  "name" text not null,
  "goal" text not null,
  "folder" text not null,
  "mode" text not null,
  "status" text not null,
  "reason" text,
  "settingsId" integer not null,
  "lead" text,
  "branch" text,
  "baseRef" text,
  "base" text,
  "tip" text,
  "remote" text,
  "prepared" boolean not null,
  "gated" boolean not null,
  "verified" boolean not null,
  "lander" text,
  "intent" json_text,
  "wish" text,
  "prose" json_text,
  "creator" json_text,
  "taskCount" integer not null,
  "createdAt" real not null,
  "endedAt" real,
  primary key ("name")
);

create table "settings" (
  "id" integer primary key autoincrement not null,
  "team" text not null,
  "settings" json_text not null,
  "options" json_text not null
);

create table "tasks" (
  "seq" integer primary key autoincrement not null,
  "team" text not null,
  "id" text not null,
  "kind" text not null,
  "title" text not null,
  "body" text not null,
  "activeForm" text,
  "status" text not null,
  "reason" text,
  "profile" text,
  "run" text,
  "check" text,
  "expects" text not null,
  "touches" json_text not null,
  "workspace" text not null,
  "review" text,
  "reviewer" text,
  "rough" boolean not null,
  "priority" real not null,
  "rank" integer not null,
  "unmet" integer not null,
  "notBefore" real,
  "partOf" text,
  "split" boolean not null,
  "follows" text,
  "merges" text,
  "assignee" text,
  "owner" text,
  "attempt" integer,
  "attempts" integer not null,
  "maxAttempts" integer not null,
  "failures" integer not null,
  "setbacks" integer not null,
  "signature" text,
  "summary" text,
  "metadata" json_text,
  "work" json_text,
  "commit" text,
  "output" text,
  "conversation" json_text,
  "budget" json_text,
  "createdBy" text not null,
  "ceiling" text,
  "vetted" boolean not null,
  "key" text,
  "pane" json_text,
  "archived" boolean not null,
  "createdAt" real not null,
  "updatedAt" real not null
);

create table "links" (
  "team" text not null,
  "task" text not null,
  "after" text not null,
  primary key ("team", "task", "after")
);

create table "attempts" (
  "id" integer primary key autoincrement not null,
  "team" text not null,
  "task" text not null,
  "job" text not null,
  "member" text not null,
  "token" text not null,
  "runner" text,
  "expiresAt" real,
  "status" text not null,
  "outcome" text,
  "folder" text,
  "base" text,
  "commit" text,
  "cleared" boolean not null,
  "summary" text,
  "reason" text,
  "evidence" text,
  "startedAt" real not null,
  "submittedAt" real,
  "endedAt" real
);

create table "members" (
  "team" text not null,
  "name" text not null,
  "key" text not null,
  "role" text not null,
  "outside" boolean not null,
  "profile" text,
  "agent" text,
  "color" text not null,
  "status" text not null,
  "reason" text,
  "permissions" text,
  "createdBy" text not null,
  "ceiling" text,
  "proposing" boolean not null,
  "prompt" text,
  "task" text,
  "caller" text,
  "depth" integer not null,
  "errand" json_text,
  "isolated" boolean not null,
  "shutdownBy" text,
  "wish" text,
  "nudges" integer not null,
  "refusals" integer not null,
  "conversation" json_text,
  "runner" text,
  "host" text,
  "activity" text,
  "pane" json_text,
  "createdAt" real not null,
  "updatedAt" real not null,
  primary key ("team", "key")
);

create table "messages" (
  "id" integer primary key autoincrement not null,
  "team" text not null,
  "kind" text not null,
  "from" text not null,
  "to" text,
  "task" text,
  "text" text not null,
  "summary" text,
  "data" json_text,
  "wakes" text not null,
  "status" text not null,
  "reason" text,
  "reader" text,
  "tries" integer not null,
  "hops" integer not null,
  "key" text,
  "createdAt" real not null,
  "updatedAt" real not null
);

create table "asks" (
  "id" integer primary key autoincrement not null,
  "team" text not null,
  "kind" text not null,
  "from" text not null,
  "task" text,
  "text" text not null,
  "subject" text,
  "rules" json_text not null,
  "pauses" boolean not null,
  "status" text not null,
  "response" text,
  "decidedBy" text,
  "used" boolean not null,
  "notified" boolean not null,
  "createdAt" real not null,
  "decidedAt" real
);

create table "comments" (
  "id" integer primary key autoincrement not null,
  "team" text not null,
  "task" text not null,
  "author" text not null,
  "text" text not null,
  "createdAt" real not null
);

create table "spending" (
  "team" text not null,
  "scope" text not null,
  "turns" integer not null,
  "tokens" real not null,
  "usd" real not null,
  "unpriced" real not null,
  "activeMs" real not null,
  "toolUses" integer not null,
  "grants" integer not null,
  "warned" boolean not null,
  primary key ("team", "scope")
);

create table "runners" (
  "id" text not null,
  "team" text not null,
  "machine" text not null,
  "host" text not null,
  "pid" integer not null,
  "started" text not null,
  "expiresAt" real not null,
  primary key ("id")
);

create table "outages" (
  "provider" text not null,
  "reason" text not null,
  "tries" integer not null,
  "until" real not null,
  primary key ("provider")
);

create table "logs" (
  "id" integer primary key autoincrement not null,
  "team" text not null,
  "member" text not null,
  "task" text,
  "kind" text not null,
  "text" text not null,
  "at" real not null
);

create table "notes" (
  "scope" text not null,
  "path" text not null,
  "text" text not null,
  "author" text not null,
  "updatedAt" real not null,
  primary key ("scope", "path")
);

create table "events" (
  "id" integer primary key autoincrement not null,
  "at" real not null,
  "team" text not null,
  "task" text,
  "member" text,
  "type" text not null,
  "data" json_text not null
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

-- With no statistics, SQLite guesses that `team = ?` leaves ten rows, and scans a whole team rather than look up a list
-- of ids. These describe a large board once and for all, so plans are the same at every size. The first `analyze`
-- makes the table, and the second loads it.
analyze sqlite_schema;
insert into sqlite_stat1 values
  ('tasks', 'tasks_team_id', '100000 50000 1'),
  ('tasks', 'tasks_team_key', '100000 50000 1'),
  ('tasks', 'tasks_team_status', '100000 50000 500 500 100 1'),
  ('tasks', 'tasks_team_partOf', '100000 50000 1'),
  ('tasks', 'tasks_team_follows', '100000 50000 1'),
  ('tasks', 'tasks_team_notBefore', '100000 50000 1'),
  ('links', 'links_team_after', '100000 50000 1 1'),
  ('attempts', 'attempts_team_task', '100000 50000 1'),
  ('attempts', 'attempts_team_status', '100000 50000 500'),
  ('messages', 'messages_team_status', '100000 50000 500 1'),
  ('messages', 'messages_team_key', '100000 50000 1'),
  ('asks', 'asks_team_status', '100000 50000 500'),
  ('comments', 'comments_team_task', '100000 50000 1'),
  ('logs', 'logs_team_id', '100000 50000 1'),
  ('logs', 'logs_team_task', '100000 50000 1'),
  ('logs', 'logs_team_member', '100000 50000 1'),
  ('events', 'events_team_id', '100000 50000 1'),
  ('teams', 'sqlite_autoindex_teams_1', '100000 1'),
  ('links', 'sqlite_autoindex_links_1', '100000 50000 1 1'),
  ('members', 'sqlite_autoindex_members_1', '100000 50000 1'),
  ('spending', 'sqlite_autoindex_spending_1', '100000 50000 1'),
  ('runners', 'sqlite_autoindex_runners_1', '100000 1'),
  ('outages', 'sqlite_autoindex_outages_1', '100000 1'),
  ('notes', 'sqlite_autoindex_notes_1', '100000 1 1');
analyze sqlite_schema;
