import { EventEmitter, once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { setTimeout } from "node:timers/promises";
import { parse } from "yaml";
import { GOAL } from "../../board/tasks/new-tasks.ts";
import { packageFile } from "../../prompts/prompt.ts";
import type { Model, ModelRequest, Reply } from "./server.ts";

export const SAMPLE_CHECK = "node --test";

/** How long a change waits for the one that it names in `waitsFor`, whose task a person may have cancelled. */
const LONGEST_HOLD_MS = 90_000;

interface Part {
  reads: string[];
  says: string;
}

interface Change extends Part {
  name: string;
  task: string;
  summary: string;
  evidence?: string;
  waitsFor?: string;
}

interface Verdict extends Part {
  evidence?: string;
  verdict: { criteria: object[] };
}

/** `demo/script.yaml`, which explains its fields. */
export interface Script {
  goal: string;
  planning: Part & { plan: unknown };
  work: Change[];
  verdicts: Verdict[];
}

export function readScript(): Script {
  return parse(readFileSync(packageFile("demo", "script.yaml"), "utf8"));
}

/** Plays the script. Like a real model, it knows only what is in its requests. */
export function scriptedModel({ planning, work, verdicts }: Script, pauseMs: number): Model {
  const begun = new Set<string>();
  const beginnings = new EventEmitter();

  async function makeChange(change: Change, step: number, signal: AbortSignal): Promise<Reply | undefined> {
    begun.add(change.name);
    beginnings.emit(change.name);
    const replies = [reading(change), writing(change), calling("bash", { command: SAMPLE_CHECK })];
    if (step !== replies.length) return replies[step];
    if (change.waitsFor && !begun.has(change.waitsFor)) {
      const gaveUp = setTimeout(LONGEST_HOLD_MS, null, { signal, ref: false });
      await Promise.race([once(beginnings, change.waitsFor), gaveUp]);
    }
    return calling("task_submit", { summary: change.summary });
  }

  async function replyTo(request: ModelRequest, signal: AbortSignal): Promise<Reply | undefined> {
    const { task, brief, step } = progressOf(request);
    if (request.tools.includes("verdict_submit")) {
      const scripted = verdicts.findLast(({ evidence = "" }) =>
        request.messages.some(({ text }) => text.includes(evidence)),
      );
      return scripted && judge(scripted)[step];
    }
    if (task === GOAL) {
      return [reading(planning), { text: planning.says, ...calling("plan_submit", planning.plan) }][step];
    }
    const change = work.findLast((change) => change.task === task && brief.includes(change.evidence ?? ""));
    return change && makeChange(change, step, signal);
  }

  return async (request, signal) => {
    await setTimeout(pauseMs, null, { signal });
    const reason = "The demo's model is scripted, and its script does not cover this.";
    const otherwise = request.tools.includes("task_block") ? calling("task_block", { reason }) : { text: reason };
    return (await replyTo(request, signal)) ?? otherwise;
  };
}

/** The task that was given last, its brief, and how many replies there have been since. */
function progressOf({ messages }: ModelRequest): { task: string | undefined; brief: string; step: number } {
  const TASK = /<task id="([^"]*)"/;
  const given = messages.findLastIndex(({ role, text }) => role === "user" && TASK.test(text));
  const brief = messages[given]?.text ?? "";
  const step = messages.slice(given + 1).filter(({ role }) => role === "assistant").length;
  return { task: TASK.exec(brief)?.[1], brief, step };
}

/** With no sandbox, a verifier may not run commands. Its verdict is then refused, and given again without them. */
function judge(scripted: Verdict): Reply[] {
  const { verdict, says } = scripted;
  const criteria = verdict.criteria.map((criterion) => ({ ...criterion, command: undefined }));
  return [
    reading(scripted),
    { text: says, ...calling("verdict_submit", verdict) },
    calling("verdict_submit", { ...verdict, criteria }),
  ];
}

function calling(name: string, input: unknown): Reply {
  return { calls: [{ name, input }] };
}

function reading({ reads }: Part): Reply {
  return { calls: reads.map((path) => ({ name: "read", input: { path } })) };
}

function writing({ name, says }: Change): Reply {
  const folder = packageFile("demo", "changes", name);
  const calls = readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .sort()
    .map((file) => ({ name: "write", input: { path: relative(folder, file), content: readFileSync(file, "utf8") } }));
  return { text: says, calls };
}
