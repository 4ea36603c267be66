create table "tallies" (
  "team" text not null,
  "period" real not null,
  "profile" text not null,
  "model" text not null,
  "tokens" real not null,
  "usd" real not null,
  "unpriced" real not null,
  "activeMs" real not null,
  "landed" integer not null,
  "firstTry" integer not null,
  primary key ("period", "team", "profile", "model")
);
