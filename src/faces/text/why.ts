import { counted } from "../../model/text.ts";
import { inWords } from "../../model/transitions.ts";
import { commandLine } from "../../views/command-line.ts";
import type { Status } from "../../views/status.ts";
import type { Why } from "../../views/why.ts";
import type { Wait } from "../../views/why-wait.ts";
import { drawAsk } from "./asks.ts";
import { dollars, indent, literal, paragraphs } from "./layout.ts";

const SHOWN_ROOTS = 10;
/** Of a long chain, this many links are shown at each end. */
const SHOWN_LINKS = 10;

/** The text may be an agent's, so its later lines are indented further: none can be mistaken for the command. */
function drawWait({ text, command }: Pick<Wait, "text" | "command">): string {
  return indent(literal(text), 4).trimStart() + (command ? `\n  → ${command}` : "");
}

function drawRoots(roots: Wait[]): string {
  const shown = roots.slice(0, SHOWN_ROOTS).map(drawWait);
  const rest = roots.length - shown.length;
  return [...shown, ...(rest > 0 ? [`… and ${counted(rest, "other cause")}`] : [])].join("\n");
}

function drawChain(chain: Wait[]): string {
  const links = chain.map((wait) => drawWait(wait === chain.at(-1) ? wait : { ...wait, command: null }));
  const between = links.length - 2 * SHOWN_LINKS;
  if (between > 1) links.splice(SHOWN_LINKS, between, `… through ${counted(between, "more task")} …`);
  return links.join("\n");
}

export function drawWhy({ chain, roots }: Why): string {
  const root = chain.at(-1);
  const others = roots.filter(({ text }) => text !== root?.text);
  return paragraphs(drawChain(chain), others.length > 0 && `Also:\n${indent(drawRoots(others))}`);
}

/** What `run` prints for a team that has not ended: what it waits for, and the command that resumes it. */
export function drawUnfinished({ team, status, reason, tasks, asks, usage }: Status, { roots }: Why): string {
  const done = tasks.filter((task) => task.status === "done").length;
  const tally = tasks.length > 0 ? `, with ${done} of ${counted(tasks.length, "task")} done` : "";
  return paragraphs(
    `Team "${team}" ${inWords(status)}${tally} (${dollars(usage)}). All work is saved.`,
    asks.length === 0 && reason && `Why: ${reason}`,
    ...asks.map(drawAsk),
    drawRoots(roots.filter(({ cause, command }) => command && cause !== "ask" && cause !== "no-runner")),
    `${asks.length > 0 ? "Then, to" : "To"} go on: ${commandLine(team, "resume")}`,
  );
}
