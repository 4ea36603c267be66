import { expect } from "vitest";
import { perform } from "../../src/actions/action.ts";
import { person } from "../../src/actions/context.ts";
import { type Call, loadAction } from "../../src/actions/index.ts";
import { addMember } from "../../src/board/members/members.ts";
import { nextClaimable } from "../../src/board/members/outsiders.ts";
import { findMember, getMember, getTask, getTeam } from "../../src/board/records.ts";
import { readSnapshot } from "../../src/board/snapshot.ts";
import { heldClaim, ticketOf } from "../../src/board/tasks/claims.ts";
import { type Setback, sendBack } from "../../src/board/tasks/setbacks.ts";
import { addAttempt, beginAttempt, beginScheduled } from "../../src/board/tasks/starts.ts";
import { addRunner } from "../../src/board/teams/runners.ts";
import { moveTeam } from "../../src/board/teams/teams.ts";
import { RUNTIME } from "../../src/model/names.ts";
import { jobOf } from "../../src/model/task.ts";
import type { Team } from "../../src/model/team.ts";
import type { Store, Tx } from "../../src/store/store.ts";
import { mailForModel } from "../../src/views/mail.ts";
import type { OpenedStore } from "../support/postgres.ts";

export const RUNNER = "runner-1";

/**
 * A team that works in its folder, and the moves that a runner would make for it. No agent runs: the test calls the
 * actions in each member's place, and sets the board's clock forward in place of waiting.
 */
export async function makeBoard({ store: real, home }: OpenedStore, input = {}) {
  let skew = 0;
  const shifted = (work) => (session) => work(Object.assign(session, { now: session.now + skew }));
  const store: Store = {
    kind: real.kind,
    location: real.location,
    read: (work) => real.read(shifted(work)),
    write: (team, work) => real.write(team, shifted(work)),
    horizon: () => real.horizon(),
    watch: (team, listener) => real.watch(team, listener),
    verify: () => real.verify(),
    copyTo: (file) => real.copyTo(file),
    close: () => real.close(),
  };
  const context = {
    store,
    home,
    cwd: home,
    env: { HOME: home },
    agents: [{ name: "unused" }],
    signal: new AbortController().signal,
  };
  const as =
    (actor): Call =>
    async (name, given) =>
      perform(await loadAction(name), { ...context, actor }, given);
  const options = { permissions: "ask", ...input.options };
  const { team } = await as(person)("team.create", { name: "t", worktree: "off", ...input, options });
  const call: Call = (name, given) => as(person)(name, { team, ...given });
  const write = <T>(work: (tx: Tx, team: Team) => Promise<T>) =>
    store.write(team, async (tx) => work(tx, await getTeam(tx, team)));

  function withSession(name: string, role: string, session = {}) {
    const wait = (_, work) => work();
    const usual = { team, rights: "ask", profile: null, ticket: null, folder: home, hops: 0, waitMs: 60_000, wait };
    return as({ role, name, session: { ...usual, readMail: mailForModel, hasEdits: async () => false, ...session } });
  }

  /** Gives the best task in `status` to a member, or to a new pool worker. */
  async function take(name: string, status: "ready" | "triage" | "review" = "ready") {
    const taken = await write(async (tx, current) => {
      const isFree = (task) => task.status === status && task.attempt === null && task.reviewer !== "person";
      const isDue = (task) => task.unmet === 0 && (task.notBefore ?? 0) <= tx.now;
      const task =
        status === "ready"
          ? await nextClaimable(tx, team, () => true)
          : (await readSnapshot(tx, team, "all")).tasks.find((one) => isFree(one) && isDue(one));
      if (!task) return null;
      const known = await findMember(tx, team, name);
      const member = known ?? (await addMember(tx, current, { name, role: "worker", createdBy: RUNTIME }));
      const role = { plan: "planner", review: "reviewer", work: member.role }[jobOf(task)];
      return { role, ticket: ticketOf((await beginAttempt(tx, task, member, { runner: RUNNER })).attempt) };
    });
    return taken && holder(name, taken.role, taken.ticket);
  }

  /** Sets a member to work on a task beside whoever works on it already. */
  async function compete(name: string, id: string, base: string | null = null) {
    const { attempt } = await write(async (tx, current) => {
      const known = await findMember(tx, team, name);
      const member = known ?? (await addMember(tx, current, { name, role: "worker", createdBy: RUNTIME }));
      return addAttempt(tx, { ...(await getTask(tx, team, id)), status: "running" }, member, { runner: RUNNER, base });
    });
    return holder(name, "worker", ticketOf(attempt));
  }

  /** Starts the best task whose prerequisites are all in the landing queue, on a new pool worker. */
  async function guess() {
    const [begun] = await write(async (tx, current) => {
      const task = (await readSnapshot(tx, team, 100)).tasks.find(
        ({ status, touches }) => status === "todo" && !touches[0],
      );
      const starts = task ? [{ task, member: "guesser", isNew: true, profile: null, agent: null }] : [];
      return beginScheduled(tx, current, { id: RUNNER, host: "here" }, starts);
    });
    return begun && holder(begun.member.name, "worker", ticketOf(begun.claim.attempt));
  }

  function holder(name: string, role: string, ticket) {
    const act = withSession(name, role, { ticket });
    return {
      id: ticket.task,
      role,
      ticket,
      call: act,
      submit: (summary = "Done.") => act("task.submit", { summary }),
      sendBack: (outcome: Setback["outcome"], more: Partial<Setback> = {}) =>
        write(async (tx, current) =>
          sendBack(tx, current, await heldClaim(tx, ticket), { outcome, reason: `it was ${outcome}`, ...more }),
        ),
    };
  }

  return {
    team,
    store,
    as,
    call,
    write,
    withSession,
    take,
    compete,
    guess,
    pass(ms: number) {
      skew += ms;
    },
    add: (id: string, more = {}) => call("task.add", { id, title: id, ...more }),
    task: (id: string) => store.read((reader) => getTask(reader, team, id)),
    member: (name: string) => store.read((reader) => getMember(reader, team, name)),
    statuses: async () => Object.fromEntries((await call("task.list", {})).map(({ id, status }) => [id, status])),
    asks: () => call("ask.list", {}),
    mail: () => call("mail.list", {}),
    /** A runner on another machine joins, and the team runs. */
    start: (id = RUNNER) =>
      write(async (tx, current) => {
        await addRunner(tx, { id, team, machine: "elsewhere", host: "elsewhere", pid: 1, started: "1", workers: null });
        await moveTeam(tx, current, "running");
      }),
  };
}

export type Board = Awaited<ReturnType<typeof makeBoard>>;

export function refused(attempt: Promise<unknown>, code: string, words: string) {
  return expect(attempt).rejects.toMatchObject({ name: "Problem", code, message: expect.stringContaining(words) });
}

export type OpenBoard = (input?: object) => Promise<Board>;
