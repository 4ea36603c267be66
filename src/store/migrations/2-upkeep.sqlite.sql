alter table "tasks" add column "upkeep" json_text;
alter table "tasks" add column "dropped" boolean not null default false;
alter table "teams" add column "baseSeen" json_text;
