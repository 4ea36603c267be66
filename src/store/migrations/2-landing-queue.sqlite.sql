alter table "teams" add column "checks" json_text not null default '[]';
alter table "teams" add column "assumedBase" text;
alter table "teams" add column "greenKeys" json_text not null default '[]';
alter table "teams" add column "lastPassed" json_text;
alter table "teams" add column "lastFailed" text;
alter table "teams" add column "mendTask" text;
