alter table "teams" add column "checks" json not null default '[]';
alter table "teams" add column "assumedBase" text collate "C";
alter table "teams" add column "greenKeys" json not null default '[]';
alter table "teams" add column "lastPassed" json;
alter table "teams" add column "lastFailed" text collate "C";
alter table "teams" add column "mendTask" text collate "C";
