create table "tallies" (
  "team" text collate "C" not null,
  "period" double precision not null,
  "profile" text collate "C" not null,
  "model" text collate "C" not null,
  "tokens" double precision not null,
  "usd" double precision not null,
  "unpriced" double precision not null,
  "activeMs" double precision not null,
  "landed" bigint not null,
  "firstTry" bigint not null,
  primary key ("period", "team", "profile", "model")
);
