alter table "tasks" rename column "vetted" to "commandsAllowed";
alter table "members" rename column "errand" to "assignment";
update "messages" set "wakes" = 'when-idle' where "wakes" = 'quiet';
