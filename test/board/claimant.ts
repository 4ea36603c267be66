// An outside worker that waits for its input to close, and then claims and submits the tasks of team "t" until none is
// left. It prints "ready", and then their ids.
import { text } from "node:stream/consumers";
import { claimAsOutsider } from "../../src/board/members/outsiders.ts";
import { getTeam } from "../../src/board/records.ts";
import { heldClaim, ticketOf } from "../../src/board/tasks/claims.ts";
import { submit } from "../../src/board/tasks/submissions.ts";
import { openStore } from "../../src/store/open.ts";

const [home = "", url] = process.argv.slice(2);
const store = await openStore({ home, url });
const write = (work) => store.write("t", async (tx) => work(tx, await getTeam(tx, "t")));
console.log("ready");
await text(process.stdin);
for (;;) {
  const claim = await write((tx, team) => claimAsOutsider(tx, team, `claimant-${process.pid}`, () => null));
  if (!claim) break;
  console.log(claim.task.id);
  const ticket = ticketOf(claim.attempt);
  await write(async (tx, team) => submit(tx, team, await heldClaim(tx, ticket), { summary: "Done.", work: null }));
}
await store.close();
