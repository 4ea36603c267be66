import { leadMayDecide, openAsks } from "../board/asks/asks.ts";
import { wakeQuietMail } from "../board/mail/delivery.ts";
import { post } from "../board/mail/post.ts";
import { getMember, tasksIn, updateMember } from "../board/records.ts";
import { isOver } from "../board/teams/ending.ts";
import { pauseTeam } from "../board/teams/teams.ts";
import { RED_BASE } from "../model/asks.ts";
import { limits } from "../model/limits.ts";
import { RUNTIME } from "../model/names.ts";
import type { Member, Team } from "../model/state.ts";
import { prompt } from "../prompts/prompt.ts";
import { runningOffshoots } from "../views/liveness.ts";
import type { Runner } from "./context.ts";
import { wrapUp } from "./ending.ts";
import type { MemberSession } from "./member/session.ts";
import type { Pass } from "./pass.ts";
import { mailFor } from "./scene.ts";

// What a runner does when nothing is under way: wake who should know, end the team, wait, or say why and leave.

/** Whether nothing will happen unless someone acts. */
export function isQuiet(pass: Pass): boolean {
  const { runner, scene, busy } = pass;
  const sessions = pass.members.all.filter(({ name }) => busy.has(name));
  if (pass.underWay || sessions.length < busy.size || !sessions.every((session) => isStalled(pass, session)))
    return false;
  // Members that wait for one another are about to go on, unless a person holds one of them up.
  if (sessions.length > 0 && scene.asks.every(leadMayDecide) && unreminded(pass).length === 0) return false;
  if (scene.team.status === "paused") return true;
  const elsewhere = ({ status, runner: holder }: Member): boolean => status === "working" && holder !== runner.id;
  if (scene.members.some(elsewhere) || scene.attempts.some((attempt) => attempt.runner === null)) return false;
  return runner.isLander || (!scene.hasLandings && scene.team.prepared);
}

function isStalled({ scene }: Pass, { operation, name, identity: { role }, mailbox }: MemberSession): boolean {
  if (!operation?.isBlocked) return false;
  if (operation.asks.size > 0) return [...operation.asks].every((id) => scene.asks.some((ask) => ask.id === id));
  return !mailFor(scene, name, mailbox.task).some((kind) => role === "lead" || kind === "answer");
}

export async function settle(pass: Pass): Promise<void> {
  const { runner, scene, busy } = pass;
  const { team } = scene;
  const running = team.status === "running";
  if (running && (busy.size === 0 || scene.asks.every(leadMayDecide)) && remindHolders(pass)) return runner.wake();
  const lead = scene.members.find(({ name, status }) => name === team.lead && status !== "stopped");
  if (running && lead && (await awaitsOffshoot(runner))) return;
  const finishing = team.wish === "finish" || modeNow(pass) === "batch" || (team.mode === "led" && !lead);
  if (runner.isLander && busy.size === 0) {
    if (running && lead && team.wish === null && (await runner.write((tx) => wakeQuietMail(tx, team.name)))) return;
    const mayEnd = finishing && (team.prepared || running);
    if (mayEnd && (await runner.read((reader) => isOver(reader, team.name)))) {
      return runner.job("ending", () => wrapUp(runner));
    }
    const needsPerson = scene.asks.length > 0 || runner.cast.lack !== undefined;
    const adrift = running && team.mode === "led" && lead?.status === "idle" && !lead.outside && !needsPerson;
    if (adrift && scene.due === null && !runner.options.only && !scene.hasWork) return remindLead(runner, lead);
  }
  if (!waitsOn(pass, lead)) runner.depart({ why: "paused", reason: await reasonOf(pass) });
}

function modeNow({ runner, scene: { team, runners } }: Pass): Team["mode"] {
  return team.mode === "standing" && runner.options.toEnd && runners.length === 1 ? "batch" : team.mode;
}

/** No reply is coming, so those that hold a task and wait for one are reminded of the task. */
function remindHolders(pass: Pass): boolean {
  const waiting = unreminded(pass);
  for (const session of waiting) session.inbox.releaseReminder();
  return waiting.length > 0;
}

function unreminded({ members }: Pass): MemberSession[] {
  return members.all.filter(({ inbox }) => inbox.hasHeldReminder);
}

/** A team that the lead has started wakes it when it ends. If it needs a person who is not there, this team pauses. */
async function awaitsOffshoot(runner: Runner): Promise<boolean> {
  const { team, installation, options } = runner;
  const offshoots = await runner.read((reader) => runningOffshoots(reader, team.name, installation.home));
  for (const { name } of options.stay || options.up || options.joins ? [] : offshoots) {
    const [ask] = await runner.read((reader) => openAsks(reader, name));
    if (ask)
      runner.depart({ why: "paused", reason: `its lead waits for team "${name}", which waits for ask ${ask.id}` });
  }
  return offshoots.length > 0;
}

function remindLead(runner: Runner, { name }: Member): Promise<void> {
  return runner.write(async (tx, team) => {
    const lead = await getMember(tx, team.name, name);
    await updateMember(tx, lead, { nudges: lead.nudges < limits.reminders ? lead.nudges + 1 : 0 });
    if (lead.nudges < limits.reminders) {
      await post(tx, team.name, { kind: "reminder", from: RUNTIME, to: name, text: prompt("notices#stalled") });
      return;
    }
    const text = `The lead neither gives out work nor finishes the team${lead.reason ? `: ${lead.reason}` : ""}. Write to it with \`teamwright send ${name} TEXT\`, then approve or resume.`;
    await pauseTeam(tx, team.name, { kind: "question", subject: "idle lead", text });
  });
}

/** Whether it is worth staying: someone may answer, the clock may free a task, or another runner may go on. */
function waitsOn(pass: Pass, lead: Member | undefined): boolean {
  const { runner, scene } = pass;
  const { up, joins, stay, only } = runner.options;
  const { asks, team } = scene;
  if (up || joins) return true;
  if (only || asks.some(({ subject }) => subject === RED_BASE)) return false;
  if (stay && (asks.length > 0 || lead?.outside)) return true;
  if (team.status === "paused" || modeNow(pass) === "standing") return false;
  return scene.due !== null || (scene.runners.length > 1 && asks.length === 0);
}

async function reasonOf({ runner, scene: { team, asks } }: Pass): Promise<string> {
  if (team.status === "paused" && team.reason) return team.reason;
  const [ask] = asks;
  if (ask) return asks.length > 1 ? `${asks.length} asks wait for a decision` : `ask ${ask.id} waits for a decision`;
  if (runner.options.only) return "the rest of its work waits for `teamwright resume`";
  if (runner.cast.lack) return runner.cast.lack;
  const [task] = await runner.read((reader) => tasksIn(reader, team.name, ["ready", "blocked", "interrupted"]));
  if (task) return `task "${task.id}" is ${task.status}${task.assignee ? `, and waits for ${task.assignee}` : ""}`;
  return team.mode === "standing" ? "it has nothing to do; `teamwright up` keeps it running" : "it waits for its lead";
}
