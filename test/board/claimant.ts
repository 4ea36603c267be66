// An outside program that claims and submits the tasks of team "t" until none is left, and prints their ids.
import { open } from "../../src/app.ts";

const { call, close } = await open();
for (;;) {
  const claim = await call("task.claim", { team: "t", as: `claimant-${process.pid}` });
  if (!claim.task) break;
  console.log(claim.task.id);
  await call("task.submit", { team: "t", id: claim.task.id, token: claim.token, summary: "Done." });
}
await close();
