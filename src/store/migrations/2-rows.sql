-- Fills the new columns and tables from what a board of format 1 holds.

update "asks" set "topic" = '{"kind":"red-base"}' where "subject" = 'red base';
update "asks" set "topic" = '{"kind":"machine-trouble"}' where "subject" = 'trouble';
update "asks" set "topic" = '{"kind":"protected-files"}' where "kind" = 'review' and "subject" is not null;

update "attempts"
  set "work" = (select "work" from "tasks" where "tasks"."team" = "attempts"."team" and "tasks"."id" = "attempts"."task")
  where "status" = 'submitted';

update "attempts" set "killed" = true
  where "reason" like 'its agent died:%' or "reason" in ('its command was killed', 'its command exited with 137');

update "tasks" set "checksParts" = true where "run" = 'echo ''Its parts are done.''';

update "members"
  set "stopCause" = case
    when "reason" = 'it was killed' then 'killed'
    when "reason" = 'the team ended' then 'team-ended'
    when "reason" = 'it had no work' then 'idle'
    when "reason" like '% shut it down' then 'shutdown'
    else 'runner-left'
  end
  where "status" = 'stopped';

-- Format 1 recorded no profile for an attempt. A pool worker had its task's, and any other member its own.
update "attempts"
  set "profile" = (
    select case
      when m."outside" then null
      when "attempts"."job" = 'plan' then 'planner'
      when m."role" <> 'worker' or "attempts"."job" = 'review' then m."profile"
      when t."profile" is not null or t."run" is not null then t."profile"
      when s."settings" ->> 'permissions' = 'read-only' then 'researcher'
      else 'implementer'
    end
    from "tasks" t
      join "members" m on m."team" = t."team" and m."name" = "attempts"."member"
      join "teams" on "teams"."name" = t."team"
      join "settings" s on s."id" = "teams"."settingsId"
    where t."team" = "attempts"."team" and t."id" = "attempts"."task"
  );

-- The cost of each turn is in its event. Which model took the turn was not recorded.
insert into "tallies"
with "turns" as (
  select e."team", e."at",
    coalesce(
      (select a."profile" from "attempts" a
        where a."team" = e."team" and a."task" = e."task" and a."member" = e."member" order by a."id" desc limit 1),
      (select m."profile" from "members" m where m."team" = e."team" and m."name" = e."member")
    ) as "profile",
    cast(e."data" ->> 'tokens' as double precision) as "tokens",
    cast(e."data" ->> 'costUsd' as double precision) as "usd"
  from "events" e where e."type" = 'turn.ended'
), "costs" as (
  select "team", "tokens", "usd", "unpriced" from "spending" where "scope" = 'team'
  union all
  -- A team's total includes the teams that its members made, and those are counted under their own names.
  select t."creator" ->> 'team', -s."tokens", -s."usd", -s."unpriced"
  from "teams" t join "spending" s on s."team" = t."name" and s."scope" = 'team' where t."creator" is not null
  union all
  select "team", -"tokens", -coalesce("usd", 0), case when "usd" is null then -"tokens" else 0 end from "turns"
), "entries" as (
  select "team", "at", "profile", "tokens", coalesce("usd", 0) as "usd",
    case when "usd" is null then "tokens" else 0 end as "unpriced", 0 as "activeMs", 0 as "landed", 0 as "firstTry"
  from "turns"
  union all
  -- What no turn accounts for, such as the report and the turns of a runner that was killed.
  select c."team", coalesce(t."endedAt", t."createdAt"), null, sum(c."tokens"), sum(c."usd"),
    case when sum(c."unpriced") > 0 then sum(c."unpriced") else 0 end, 0, 0, 0
  from "costs" c join "teams" t on t."name" = c."team"
  group by c."team", t."endedAt", t."createdAt" having sum(c."tokens") > 0 or sum(c."usd") > 0.000001
  union all
  select "team", "startedAt", "profile", 0, 0, 0, coalesce("submittedAt", "endedAt") - "startedAt", 0, 0
  from "attempts" where "runner" is not null and coalesce("submittedAt", "endedAt") > "startedAt"
  union all
  select a."team", a."endedAt", a."profile", 0, 0, 0, 0, 1,
    case when exists (
      select 1 from "attempts" earlier
      where earlier."team" = a."team" and earlier."task" = a."task" and earlier."job" = 'work'
        and earlier."outcome" in ('failed', 'conflict', 'rejected')
    ) then 0 else 1 end
  from "attempts" a join "tasks" t on t."team" = a."team" and t."id" = a."task"
  where a."job" = 'work' and a."outcome" = 'done' and t."commit" is not null
)
select "team", cast("at" as bigint) / 900000 * 900000, coalesce("profile", ''), '',
  sum("tokens"), sum("usd"), sum("unpriced"), sum("activeMs"), sum("landed"), sum("firstTry")
from "entries" group by 1, 2, 3;
