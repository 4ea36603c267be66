alter table "tasks" add column "race" json;
alter table "tasks" add column "entrants" json;
alter table "attempts" add column "passed" boolean not null default false;
alter table "attempts" add column "conversation" json;
