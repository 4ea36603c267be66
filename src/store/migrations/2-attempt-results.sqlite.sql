alter table "attempts" add column "work" json_text;
alter table "attempts" add column "metadata" json_text;
alter table "attempts" add column "reviewer" text;
update "attempts"
  set "work" = (select "work" from "tasks" where "tasks"."team" = "attempts"."team" and "tasks"."id" = "attempts"."task")
  where "status" = 'submitted';
