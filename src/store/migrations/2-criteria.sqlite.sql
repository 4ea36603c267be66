alter table "teams" add column "acceptance" json_text not null default '{"criteria":[],"verdict":null,"fixRounds":0}';
alter table "tasks" add column "acceptance" json_text;
