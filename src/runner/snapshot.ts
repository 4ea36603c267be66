import { existsSync } from "node:fs";
import { openAsks } from "../board/asks/asks.ts";
import { readSnapshot } from "../board/snapshot.ts";
import type { RunnerState, SessionState, Snapshot } from "../model/snapshot.ts";
import type { Reader } from "../store/store.ts";
import { hasLostCreator, runningChildTeams } from "../views/liveness.ts";
import type { Runner } from "./context.ts";
import type { Members } from "./members.ts";

/**
 * Returns the function that reads a snapshot inside a transaction. Call this before the transaction begins: what is
 * busy at that moment may write to the board during the reading, so the snapshot must still count it as busy.
 */
export function snapshotReader(runner: Runner, members: Members, depth: number): (reader: Reader) => Promise<Snapshot> {
  const { id, machine, host, options, installation, run, slots } = runner;
  const wereBusy = members.states().filter(({ busy }) => busy);
  const [landing, finishing] = [runner.isDoing("landing"), runner.isDoing("ending")];
  return async (reader) => {
    const board = await readSnapshot(reader, runner.team.name, depth);
    const { team, settings, runners, tasks } = board;
    const childTeams: RunnerState["childTeams"] = [];
    for (const { name } of team.lead ? await runningChildTeams(reader, team.name, installation.home) : [])
      childTeams.push({ team: name, ask: (await openAsks(reader, name))[0]?.id ?? null });
    const creatorStopped = run.stopsWithCreator && (await hasLostCreator(reader, team, installation.home));
    const folders = options.joins ? tasks.map(({ workspace }) => workspace).filter((name) => name.startsWith("/")) : [];
    const state: RunnerState = {
      id,
      machine,
      host,
      options,
      workers: slots.capacity,
      freeWorkers: slots.free,
      sessions: merge(wereBusy, members.states()),
      agents: runner.agents.known(settings),
      draining: !!options.drain?.aborted,
      mustConfirm: !run.confirmed,
      landing,
      finishing,
      landingMs: runner.landingMs,
      deadRunners: runners.filter((other) => other.id !== id && runner.isLost(other, reader.now)),
      creatorStopped,
      childTeams,
      missingFolders: folders.filter((folder) => !existsSync(folder)),
    };
    return { ...board, runner: state };
  };
}

/** The members' states now, with those that were busy before the reading still shown as busy. */
function merge(wereBusy: SessionState[], current: SessionState[]): Map<string, SessionState> {
  const sessions = new Map(current.map((session) => [session.name, session]));
  for (const before of wereBusy) {
    const after = sessions.get(before.name) ?? { ...before, token: null, blockedOn: null };
    sessions.set(before.name, { ...after, busy: true, preparing: before.preparing || after.preparing });
  }
  return sessions;
}
