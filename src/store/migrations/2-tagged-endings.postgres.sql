-- Format 1 had these facts only as words.

alter table "attempts" add column "killed" boolean not null default false;

update "attempts" set "killed" = true
where "reason" like 'its agent died:%' or "reason" in ('its command was killed', 'its command exited with 137');

alter table "tasks" add column "checksParts" boolean not null default false;

update "tasks" set "checksParts" = true where "run" = 'echo ''Its parts are done.''';

update "events" set "data" = (left("data"::text, -1) || ',"edits":true}')::json
where "type" = 'work.kept' and "data"::text like '% did not submit these edits"%';
