alter table "tasks" add column "guessFailed" boolean not null default false;
alter table "attempts" add column "withdrawn" text collate "C";
