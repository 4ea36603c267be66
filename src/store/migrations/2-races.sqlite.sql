alter table "tasks" add column "race" json_text;
alter table "tasks" add column "entrants" json_text;
alter table "attempts" add column "passed" boolean not null default false;
alter table "attempts" add column "conversation" json_text;
