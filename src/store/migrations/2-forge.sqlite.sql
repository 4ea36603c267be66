alter table "teams" add column "forge" json_text;
