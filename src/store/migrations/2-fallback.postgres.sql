alter table "tasks" add column "override" json;
alter table "attempts" add column "profile" text collate "C";
alter table "attempts" add column "agent" text collate "C";
alter table "attempts" add column "model" text collate "C";
alter table "members" add column "model" text collate "C";
alter table "members" add column "fallback" text collate "C";
alter table "outages" add column "lasting" boolean not null default false;
alter table "outages" add column "totalMs" double precision not null default 0;
