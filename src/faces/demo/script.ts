import { EventEmitter, once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { setTimeout } from "node:timers/promises";
import { parse } from "yaml";
import { GOAL } from "../../board/tasks/new-tasks.ts";
import { packageFile } from "../../prompts/prompt.ts";
import type { Model, ModelRequest, Reply } from "./server.ts";

export const SAMPLE_CHECK = "node --test";

/** On the board a person may cancel the task that another waits for. */
const LONGEST_HOLD_MS = 90_000;

interface Scene {
  reads: string[];
  says: string;
}

interface Piece extends Scene {
  name: string;
  task: string;
  summary: string;
  evidence?: string;
  waitsFor?: string;
}

interface Judging extends Scene {
  evidence?: string;
  verdict: { criteria: object[] };
}

/** `demo/script.yaml`, which explains its fields. */
export interface Script {
  goal: string;
  planning: Scene & { plan: unknown };
  work: Piece[];
  verdicts: Judging[];
}

export function readScript(): Script {
  return parse(readFileSync(packageFile("demo", "script.yaml"), "utf8"));
}

/** Plays the script. Like a real model, it knows only what is in its requests. */
export function scriptedModel({ planning, work, verdicts }: Script, pauseMs: number): Model {
  const begun = new Set<string>();
  const beginnings = new EventEmitter();

  async function doPiece(piece: Piece, step: number, signal: AbortSignal): Promise<Reply | undefined> {
    begun.add(piece.name);
    beginnings.emit(piece.name);
    const replies = [reading(piece), writing(piece), calling("bash", { command: SAMPLE_CHECK })];
    if (step !== replies.length) return replies[step];
    if (piece.waitsFor && !begun.has(piece.waitsFor)) {
      const gaveUp = setTimeout(LONGEST_HOLD_MS, null, { signal, ref: false });
      await Promise.race([once(beginnings, piece.waitsFor), gaveUp]);
    }
    return calling("task_submit", { summary: piece.summary });
  }

  async function replyTo(request: ModelRequest, signal: AbortSignal): Promise<Reply | undefined> {
    const { task, brief, step } = progressOf(request);
    if (request.tools.includes("verdict_submit")) {
      const judging = verdicts.findLast(({ evidence = "" }) =>
        request.messages.some(({ text }) => text.includes(evidence)),
      );
      return judging && judge(judging)[step];
    }
    if (task === GOAL) {
      return [reading(planning), { text: planning.says, ...calling("plan_submit", planning.plan) }][step];
    }
    const piece = work.findLast((piece) => piece.task === task && brief.includes(piece.evidence ?? ""));
    return piece && doPiece(piece, step, signal);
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

/** Where there is no sandbox, a verifier may not run the program. Its verdict is then refused, and given again without commands. */
function judge(judging: Judging): Reply[] {
  const { verdict, says } = judging;
  const criteria = verdict.criteria.map((criterion) => ({ ...criterion, command: undefined }));
  return [
    reading(judging),
    { text: says, ...calling("verdict_submit", verdict) },
    calling("verdict_submit", { ...verdict, criteria }),
  ];
}

function calling(name: string, input: unknown): Reply {
  return { calls: [{ name, input }] };
}

function reading({ reads }: Scene): Reply {
  return { calls: reads.map((path) => ({ name: "read", input: { path } })) };
}

function writing({ name, says }: Piece): Reply {
  const folder = packageFile("demo", "changes", name);
  const calls = readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .sort()
    .map((file) => ({ name: "write", input: { path: relative(folder, file), content: readFileSync(file, "utf8") } }));
  return { text: says, calls };
}
