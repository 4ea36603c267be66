alter table "teams" add column "notes" text;
alter table "teams" add column "baseCheck" json_text;
alter table "tasks" add column "plan" text;
alter table "tasks" add column "notes" text;
alter table "tasks" add column "caveats" json_text not null default '[]';
create index "tasks_team_plan" on "tasks" ("team", "plan") where "plan" is not null;
