import assert from "node:assert/strict";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { git } from "../support/repo.ts";
import { type Arena, usersState } from "./arena.ts";

/** Holds a team that has ended to every promise that a kill could break. */
export async function audit(arena: Arena) {
  const { app, repo, home } = arena;
  const { status, reason, verified, tasks } = await app.call("team.status", {});
  const undone = tasks.filter(({ status }) => status !== "done").map((task) => [task.id, task.status, task.reason]);
  assert.deepEqual({ status, reason, verified, undone }, { status: "done", reason: null, verified: true, undone: [] });
  eachLandedOnce(arena);
  await eachLetterRead(arena);
  await arena.noOrphans();

  const board = new DatabaseSync(join(home, "board.db"), { readOnly: true });
  const integrity = board.prepare("pragma integrity_check").all();
  board.close();
  assert.deepEqual(integrity.flatMap(Object.values), ["ok"]);
  assert.equal(git(repo, "fsck", "--strict", "--no-dangling"), "");
  assert.deepEqual(usersState(repo), arena.usersStateAtStart);
}

function eachLandedOnce({ repo, jobs, journal }: Arena) {
  const lines = (...args: string[]) => git(repo, ...args).split(/\n+/);
  const trailers = lines("log", "--format=%(trailers:key=Teamwright-Task,valueonly)", "main..teamwright/t");
  assert.deepEqual(trailers.sort(), jobs.map(({ id }) => id).sort(), "each task has one commit");

  const added = lines("diff", "--no-prefix", "--unified=0", "main", "teamwright/t");
  let file = "";
  const landed = added.flatMap((line) => {
    if (line.startsWith("+++ ")) file = line.slice(4);
    return /^[+-](?![+-])/.test(line) ? `${file}: ${line.slice(1)}` : [];
  });
  // An agent writes only if it finds nothing, so the first mark is the one that lands, unless that work was lost.
  const marks = journal("written");
  const expected = jobs.flatMap(({ id, by, shares, races }) => {
    const unwitnessed = () => landed.find((line) => line.startsWith(`done/${id}: ${id} `))?.split(": ")[1];
    // Of a race, it is the first mark of whichever profile has won.
    const winner = races ? ` ${unwitnessed()?.split(" ")[2]}` : "";
    const own =
      by === "command"
        ? id
        : (marks.find((mark) => mark.startsWith(`${id} `) && mark.endsWith(winner)) ?? unwitnessed());
    return [`done/${id}: ${own}`, ...(shares === undefined ? [] : [`shared/${shares}: ${id}`])];
  });
  assert.deepEqual(landed.sort(), expected.sort(), "the result holds each task's first work, once, and nothing else");
}

async function eachLetterRead({ app, journal }: Arena) {
  const heard = new Set(journal("heard"));
  const unheard = journal("sent").filter((letter) => !heard.has(letter));
  const mail = await app.call("mail.list", { limit: 10_000 });
  const unhandled = mail.filter(({ kind, to, status }) => kind === "text" && to !== "user" && status !== "handled");
  assert.deepEqual({ unheard, unhandled }, { unheard: [], unhandled: [] });
}
