alter table "asks" add column "topic" json;
update "asks" set "topic" = '{"kind":"red-base"}' where "subject" = 'red base';
update "asks" set "topic" = '{"kind":"machine-trouble"}' where "subject" = 'trouble';
update "asks" set "topic" = '{"kind":"protected-files"}' where "kind" = 'review' and "subject" is not null;
update "asks"
  set "topic" = json_build_object('kind', 'account', 'team', "subject"::json ->> 0, 'scope', "subject"::json ->> 1)
  where "kind" = 'budget' and "subject" is not null;
