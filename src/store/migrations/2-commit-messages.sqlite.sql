alter table "attempts" add column "message" text;
