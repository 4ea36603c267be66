alter table "attempts" add column "work" json;
alter table "attempts" add column "metadata" json;
alter table "attempts" add column "reviewer" text collate "C";
update "attempts"
  set "work" = (select "work" from "tasks" where "tasks"."team" = "attempts"."team" and "tasks"."id" = "attempts"."task")
  where "status" = 'submitted';
