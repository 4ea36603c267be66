// A runner of the team "slow" that is suspended in the middle of a write. It prints a line just before that.
import { writeSync } from "node:fs";
import { openStore } from "../../src/store/open.ts";
import { comment, row } from "./rows.ts";

const store = await openStore({ home: process.argv[2] ?? "" });
const lease = row("runners", { team: "slow", pid: process.pid });
await store.write("slow", ({ db }) => db.insertInto("runners").values(lease).execute());
await store.write("slow", async (tx) => {
  await comment(tx, "holder");
  writeSync(1, "holding\n");
  process.kill(process.pid, "SIGSTOP");
});
