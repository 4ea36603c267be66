alter table "runners" add column "workers" bigint;
alter table "members" add column "stopCause" text collate "C";
update "members"
  set "stopCause" = case
    when "reason" = 'it was killed' then 'killed'
    when "reason" = 'the team ended' then 'team-ended'
    when "reason" = 'it had no work' then 'idle'
    when "reason" like '% shut it down' then 'shutdown'
    else 'runner-left'
  end
  where "status" = 'stopped';
