alter table "tasks" add column "override" json_text;
alter table "attempts" add column "profile" text;
alter table "attempts" add column "agent" text;
alter table "attempts" add column "model" text;
alter table "members" add column "model" text;
alter table "members" add column "fallback" text;
alter table "outages" add column "lasting" boolean not null default false;
alter table "outages" add column "totalMs" real not null default 0;
