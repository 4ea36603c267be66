alter table "outages" add column "seenAt" real not null default 0;
alter table "tasks" add column "delayed" boolean not null default false;
