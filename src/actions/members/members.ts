import * as z from "zod";
import { openAsk } from "../../board/asks/asks.ts";
import {
  admitMember,
  killMember,
  requestCancel,
  requestShutdown,
  respondToShutdown,
  setPermissions,
} from "../../board/members/roster.ts";
import { getMember, membersOf, readSettings, settingsOf } from "../../board/records.ts";
import { Problem } from "../../model/errors.ts";
import { permissionModes } from "../../model/keywords.ts";
import type { Member } from "../../model/member.ts";
import { filledText, text } from "../../model/plan.ts";
import { findProfile } from "../../model/rights.ts";
import type { Team } from "../../model/team.ts";
import { prompt } from "../../prompts/prompt.ts";
import type { Tx } from "../../store/store.ts";
import { MemberView, memberView } from "../../views/status.ts";
import { ceilingOf, everyone, keyword, leads, type TeamContext, teamAction } from "../action.ts";
import { pickAgent } from "./agents.ts";

const name = z.string().min(1);

function onMember(
  { write }: TeamContext,
  name: string,
  change: (tx: Tx, team: Team, member: Member) => Promise<Member>,
): Promise<MemberView> {
  return write(async (tx, team) =>
    memberView(await settingsOf(tx, team), await change(tx, team, await getMember(tx, team.name, name))),
  );
}

function briefly({ name, status }: MemberView): string {
  return JSON.stringify({ name, status });
}

export const memberSpawn = teamAction({
  summary: "Add a named teammate",
  route: "POST /teams/:team/members",
  who: ["person", ...leads],
  input: {
    name,
    prompt: text.optional(),
    profile: z.string().optional(),
    proposeFirst: z.boolean().optional().describe("It only reads until its proposal is approved"),
    lead: z.boolean().optional().describe("It leads the team"),
  },
  output: MemberView,
  tool: {
    name: "member_spawn",
    fields: ["name", "prompt", "profile", "proposeFirst"],
    leadFields: ["team"],
    say: briefly,
  },
  async handle(context, input): Promise<MemberView> {
    const { actor, store } = context;
    const profile = input.profile ?? (input.lead ? "lead" : null);
    // Check now that the agent can run. A person is exempt, since another machine may be the one that runs the team.
    if (actor.role !== "person") {
      const settings = await readSettings(store, context.team);
      await pickAgent(context, settings, profile ? findProfile(settings, profile) : {});
    }
    return context.write(async (tx, team) => {
      const settings = await settingsOf(tx, team);
      const member = await admitMember(tx, team, {
        name: input.name,
        role: input.lead ? "lead" : "teammate",
        profile,
        prompt: input.prompt || null,
        proposing: !!input.proposeFirst,
        createdBy: actor.name,
        ceiling: ceilingOf(actor, settings),
      });
      return memberView(settings, member);
    });
  },
});

export const memberList = teamAction({
  summary: "List the members",
  route: "GET /teams/:team/members",
  who: everyone,
  input: {},
  output: z.array(MemberView),
  async handle({ store, team }) {
    const settings = await readSettings(store, team);
    return (await store.read((reader) => membersOf(reader, team.name))).map((member) => memberView(settings, member));
  },
});

export const memberShutdown = teamAction({
  summary: "Ask a member to shut down",
  route: "POST /teams/:team/members/:name/shutdown",
  who: ["person", ...leads],
  input: { name, reason: text.optional() },
  output: MemberView,
  tool: { name: "member_shutdown", fields: ["name", "reason"], say: briefly },
  handle: (context, { name, reason }) =>
    onMember(context, name, (tx, team, member) => {
      if (member.name === context.actor.name) throw new Problem("refused", "that is you. Finish the team instead.");
      return requestShutdown(tx, team, member, context.actor.name, reason);
    }),
});

export const memberRespond = teamAction({
  summary: "Agree to shut down, or refuse with a reason",
  route: "POST /teams/:team/shutdown",
  who: ["lead", "teammate", "subordinate"],
  input: { approve: z.boolean(), reason: text.optional() },
  output: MemberView,
  tool: {
    name: "shutdown_respond",
    fields: ["approve", "reason"],
    shownTo: ["teammate"],
    kept: true,
    say: () => prompt("replies#noted"),
  },
  handle: (context, { approve, reason }) =>
    onMember(context, context.actor.name, (tx, _, member) => {
      if (!approve && !reason?.trim()) throw new Problem("invalid", "reason: say why you stay.");
      return respondToShutdown(tx, member, approve, reason);
    }),
});

export const memberKill = teamAction({
  summary: "Stop a member now, and keep its work",
  route: "POST /teams/:team/members/:name/kill",
  who: ["person", ...leads],
  partOf: memberShutdown,
  input: { name },
  output: MemberView,
  handle: (context, { name }) => onMember(context, name, killMember),
});

export const memberCancel = teamAction({
  summary: "Cancel a member's turn",
  route: "POST /teams/:team/members/:name/cancel",
  who: ["person"],
  input: { name },
  output: MemberView,
  handle: (context, { name }) => onMember(context, name, (tx, _, member) => requestCancel(tx, member)),
});

export const memberMode = teamAction({
  summary: "Change a member's permission mode",
  route: "POST /teams/:team/members/:name/mode",
  who: ["person"],
  input: { name, mode: keyword(permissionModes) },
  output: MemberView,
  async handle(context, { name, mode }) {
    const fault = mode === "sandbox" && (await (await import("../../guard/sandbox/probe.ts")).sandboxFault());
    if (fault) throw new Problem("invalid", `the sandbox does not work here. ${fault}`);
    return onMember(context, name, (tx, _, member) => setPermissions(tx, member, mode));
  },
});

export const proposalSubmit = teamAction({
  summary: "Propose a plan, and wait for its approval",
  route: "POST /teams/:team/proposal",
  who: ["teammate"],
  input: { proposal: filledText },
  output: z.object({ ask: z.string() }),
  tool: {
    name: "proposal_submit",
    fields: ["proposal"],
    kept: true,
    last: true,
    say: () => prompt("replies#proposed"),
  },
  handle: ({ write, actor }, { proposal }) =>
    write(async (tx, team): Promise<{ ask: string }> => {
      if (!(await getMember(tx, team.name, actor.name)).proposing)
        throw new Problem("refused", "you need no approval. Go on with the work.");
      return { ask: String((await openAsk(tx, team, { kind: "proposal", from: actor.name, text: proposal })).id) };
    }),
});
