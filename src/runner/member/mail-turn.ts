import type { Agent } from "../../agents/agent.ts";
import { getMember } from "../../board/records.ts";
import type { Member } from "../../model/member.ts";
import { prompt, quote } from "../../prompts/prompt.ts";
import type { Executor } from "../commands/executor.ts";
import { setUpWorkspace } from "../commands/run.ts";
import { settle } from "./ending.ts";
import type { Operation } from "./operation.ts";
import type { MemberSession } from "./session.ts";
import { takeTurn } from "./turn.ts";

/** The other members of the same runner. */
export interface Peers {
  find(name: string): MemberSession | undefined;
  sessionOf(member: Member): MemberSession;
  /** Whether a subordinate is at work in this member's folder. */
  lends(session: MemberSession): boolean;
}

/** A turn of a member that holds no task: a lead's, a subordinate's, or a teammate's between two tasks. */
export async function takeMailTurn(
  session: MemberSession,
  operation: Operation,
  { member, agent, peers }: { member: Member; agent: Agent; peers: Peers },
): Promise<void> {
  const { folder } = session;
  session.actAs(member.role, member, null);
  let executor: Executor;
  let behind: string | null = null;
  if (member.role === "subordinate" && !member.isolated) {
    executor = await folder.share((await lenderFor(session, member, peers)).folder);
  } else {
    const { moved, obstacles } = await catchUp(session, member, peers);
    if (obstacles.length > 0) behind = prompt("notices#behind", { work: quote(obstacles.slice(0, 20).join("; ")) });
    const couldOnlyRead = folder.executor?.mode === "read-only";
    executor = await folder.enter(folder.workspace?.folder ?? session.runner.team.folder, null, !folder.workspace);
    if ((moved || couldOnlyRead) && executor.mode !== "read-only")
      await setUpWorkspace(session.runner, folder.workspace, executor, operation.signal);
  }
  const request = { agent, executor, earlier: member.conversation, brief: async () => behind };
  await settle(session, operation, await takeTurn(session, operation, request));
}

/** Brings a member's workspace to the tip, unless that would reset it under a subordinate. */
async function catchUp(
  session: MemberSession,
  member: Member,
  peers: Peers,
): Promise<{ moved: boolean; obstacles: string[] }> {
  session.folder.use(session.runner.workspace(session.name));
  return peers.lends(session) ? { moved: false, obstacles: [] } : session.folder.followTip(member);
}

/** The member in whose folder a subordinate works. */
async function lenderFor({ runner, team }: MemberSession, member: Member, peers: Peers): Promise<MemberSession> {
  const caller = peers.find(member.caller ?? "");
  if (caller?.folder.executor) return caller;
  // The caller has not had a turn since this runner began, so its folder is made ready here.
  let owner = member;
  while (owner.caller !== null && !owner.isolated) {
    const { caller: name } = owner;
    owner = await runner.read((reader) => getMember(reader, team, name));
  }
  const lender = peers.sessionOf(owner);
  if (lender.operation || lender.attempt) {
    if (!lender.folder.executor) lender.folder.use(runner.workspace(owner.name));
  } else {
    lender.actAs(owner.role, owner, null);
    await catchUp(lender, owner, peers);
  }
  return lender;
}
