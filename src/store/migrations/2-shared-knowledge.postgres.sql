alter table "teams" add column "notes" text collate "C";
alter table "teams" add column "baseCheck" json;
alter table "tasks" add column "plan" text collate "C";
alter table "tasks" add column "notes" text collate "C";
alter table "tasks" add column "caveats" json not null default '[]';
create index "tasks_team_plan" on "tasks" ("team", "plan") where "plan" is not null;
