-- Format 1 reviewed a submission before it checked it, so one that waits must not be reviewed a second time.
update "attempts" set "passed" = true where "status" = 'submitted' and "reviewer" is not null;
