import { judgementOf, nextAcceptanceStep, outdate, unmetCriteria, type Verdict } from "../../model/acceptance.ts";
import { spentGauge } from "../../model/budget.ts";
import { limits } from "../../model/limits.ts";
import { RUNTIME, USER } from "../../model/names.ts";
import { strictest } from "../../model/rights.ts";
import type { Settings } from "../../model/settings.ts";
import type { Team } from "../../model/team.ts";
import { clip, firstLine } from "../../model/text.ts";
import { hasEnded } from "../../model/transitions.ts";
import { prompt, quote } from "../../prompts/prompt.ts";
import type { Reader, Tx } from "../../store/store.ts";
import { freeTaskId, settingsOf, updateTask } from "../records.ts";
import { addTask } from "../tasks/new-tasks.ts";
import { linkParts, partsOf } from "../tasks/tasks.ts";
import { payingAccounts, spendingOf } from "../teams/spending.ts";
import { type Goal, saveAcceptance } from "./criteria.ts";

// The rounds of judging and fixing that follow a goal's work. Each step is one transaction that adds one task, and the
// scheduler runs that task like any other. So a runner may be killed at any point between or within them.

interface Circumstances {
  /** Why no verifier can be had, if the caller knows of a reason. */
  obstacle?: string | null;
  /** The result is judged for the report, and nothing goes back as work. */
  onlyJudges?: boolean;
}

/** `open` means that the goal has a task again. */
type GoalState = "open" | "rejected" | "finished";

/** Takes the next step for a goal whose tasks have all ended. */
export async function advanceGoal(
  tx: Tx,
  goal: Goal,
  { obstacle = null, onlyJudges = false }: Circumstances = {},
): Promise<GoalState> {
  const { team, card, acceptance } = goal;
  if (card && (await partsOf(tx, card)).some(({ kind, status }) => kind === "verify" && !hasEnded(status)))
    return "open";
  const settings = await settingsOf(tx, team);
  // Other cards go on landing, so a card's verdict holds although the tip has moved since.
  const commit = card ? (acceptance.verdict?.commit ?? null) : team.tip;
  const step = nextAcceptanceStep(acceptance, { commit, maxFixRounds: settings.fixRounds });
  if (step === "finish") return "finished";
  const isSpent = await isBudgetSpent(tx, team);
  if (step === "judge") return beginJudging(tx, goal, settings, isSpent ? "the budget was spent" : obstacle);
  if (step === "reject" || onlyJudges || isSpent || !(await mayCallModel(tx, goal))) return "rejected";
  await addFix(tx, goal, settings);
  return "open";
}

async function isBudgetSpent(reader: Reader, team: Team): Promise<boolean> {
  for (const { team: payer, scope, budget } of await payingAccounts(reader, team, null)) {
    if (spentGauge(await spendingOf(reader, payer, scope), budget, true)) return true;
  }
  return false;
}

/** A team that has run only commands, and has no criterion in words, must not begin to call a model for its verdict. */
async function mayCallModel(reader: Reader, { team, acceptance }: Goal): Promise<boolean> {
  const inWords = acceptance.criteria.some(({ run, waiver }) => run === null && !waiver);
  return inWords || (await spendingOf(reader, team.name, "team")).turns > 0;
}

/** Adds the hidden card on which the criteria are judged, unless nothing can be judged. */
async function beginJudging(tx: Tx, goal: Goal, { verify }: Settings, obstacle: string | null): Promise<GoalState> {
  const { team, card, acceptance } = goal;
  const counted = goal.criteria.filter(({ waiver }) => !waiver);
  const hasCommands = counted.some(({ run }) => run !== null);
  const hasWords = counted.some(({ run }) => run === null);
  const isImplied = acceptance.criteria.length === 0;
  const hasNoGoal = !card && team.mode === "standing";
  if (isImplied && (verify === null || hasNoGoal || !(await mayCallModel(tx, goal)))) return "finished";

  const gap = hasWords ? (verify === null ? "`verify` is off" : obstacle) : null;
  // What was unmet on this very commit stays so, unless the new judging finds otherwise.
  const isSameCommit = team.tip !== null && acceptance.verdict?.commit === team.tip;
  const judgements = isSameCommit ? (acceptance.verdict?.judgements.filter(({ met }) => !met) ?? []) : [];
  const verdict: Verdict = { commit: team.tip, outdated: false, judgements, gap, scratchTests: null, prose: null };
  await saveAcceptance(tx, goal, { ...acceptance, verdict }, "its criteria are to be judged");
  // An agent's command may be refused by the guard, or prove nothing. The verifier is then needed after all.
  const mayNeedVerifier = hasWords || counted.some(({ createdBy }) => createdBy !== USER);
  const profile = mayNeedVerifier && obstacle === null ? verify : null;
  if (profile === null && !hasCommands) return unmetCriteria(counted, verdict).length > 0 ? "rejected" : "finished";
  const id = await freeTaskId(tx, team.name, "verify", { hidden: true });
  const spec = { id, title: `Verify ${card?.id ?? "the goal"}`, attempts: 1, priority: card?.priority };
  // Parts that worked in a named folder are judged there. Scratch parts each have a folder of their own.
  const workspace = !card || card.workspace === "scratch" ? "repository" : card.workspace;
  const ofCard = card && { partOf: card.id, ceiling: card.ceiling, workspace };
  await addTask(tx, team.name, spec, { createdBy: RUNTIME, kind: "verify", rough: true, profile, ...ofCard });
  return "open";
}

/** Adds one task for all that is unmet, with the evidence. */
async function addFix(tx: Tx, goal: Goal, { permissions }: Settings): Promise<void> {
  const { team, card, acceptance } = goal;
  const { verdict } = acceptance;
  const unmet = unmetCriteria(goal.criteria, verdict);
  const room = Math.floor(limits.textLength / 4 / unmet.length);
  const findings = unmet.map(({ id, text }) => {
    const { evidence = "", command = null } = judgementOf(verdict, id) ?? {};
    const [said, found, shownBy] = [text, evidence, command ?? ""].map((part) => quote(clip(part, room)));
    return prompt("acceptance#unmet", { id: quote(id), text: said, evidence: found, command: shownBy });
  });
  const body = prompt("acceptance#fix", { findings: findings.join("\n\n"), scratch: verdict?.scratchTests?.commit });
  const name = card ? `${card.id.slice(0, limits.idLength - 20)}.fix` : "fix";
  const id = await freeTaskId(tx, team.name, name);
  const title = `Meet ${unmet.length === 1 ? `the criterion: ${firstLine(unmet[0]?.text ?? "", 60)}` : `${unmet.length} unmet criteria`}`;
  const next = { ...outdate(acceptance), fixRounds: acceptance.fixRounds + 1, sentBack: verdict ?? undefined };
  await saveAcceptance(tx, goal, next, "its unmet criteria go back as work");
  const { priority, ceiling, review, budget, profile, workspace } = card ?? {};
  const ofCard = card && { partOf: card.id, priority, ceiling, review, budget, profile, workspace };
  const expects = strictest(permissions, ceiling) === "read-only" ? "answer" : "either";
  await addTask(tx, team.name, { id, title, body, expects }, { createdBy: RUNTIME, ...ofCard });
  if (!card) return;
  await linkParts(tx, card, [id]);
  await updateTask(tx, card, { unmet: 1 });
}
