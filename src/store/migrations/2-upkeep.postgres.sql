alter table "tasks" add column "upkeep" json;
alter table "tasks" add column "dropped" boolean not null default false;
alter table "teams" add column "baseSeen" json;
