alter table "outages" add column "seenAt" double precision not null default 0;
alter table "tasks" add column "delayed" boolean not null default false;
