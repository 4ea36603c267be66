alter table "asks" add column "topic" json_text;
update "asks" set "topic" = '{"kind":"red-base"}' where "subject" = 'red base';
update "asks" set "topic" = '{"kind":"machine-trouble"}' where "subject" = 'trouble';
update "asks" set "topic" = '{"kind":"protected-files"}' where "kind" = 'review' and "subject" is not null;
update "asks"
  set "topic" = json_object('kind', 'account', 'team', json_extract("subject", '$[0]'), 'scope', json_extract("subject", '$[1]'))
  where "kind" = 'budget' and "subject" is not null;
