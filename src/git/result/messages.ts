import { plain } from "../../model/controls.ts";

// Keeps the words of an agent from being read as commands: by git in a commit message, and by a git host or CI service.

/** The message of a task's commit. Its trailers come last, so no summary can stand in for them. */
export function commitMessage(landed: { title: string; summary: string; team: string; task: string }): string {
  const trailers = `Teamwright-Team: ${oneLine(landed.team)}\nTeamwright-Task: ${oneLine(landed.task)}`;
  const summary = plain(landed.summary.replace(/\r\n?/g, "\n")).trim();
  const words = [oneLine(landed.title) || oneLine(landed.task), summary].filter(Boolean).join("\n\n");
  // Git reads only the last paragraph as trailers, so ours join a sign-off and its like.
  const lastParagraph = summary.split("\n\n").at(-1) ?? "";
  const gap = lastParagraph.split("\n").every((line) => /^(\w+(-\w+)+|Refs|Fixes|Closes): \S/.test(line)) ? "" : "\n";
  return `${words.replace(specialLine, " ")}\n${gap}${trailers}\n`;
}

/** The start of a line at which git would end the message or begin a patch, or that reads as one of our trailers. */
const specialLine = /^(?=---|diff -|Index: |\S+ -+ >8 -|Teamwright-\w+:)/gim;

function oneLine(text: string): string {
  return plain(text.replace(/\s+/g, " ")).trim();
}

const closing = /\b((?:clos|resolv)(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|implement(?:s|ed|ing)?)(:?\s+(?:issues?\s+)?)/;
const issue = /((?:[\w./-]{1,200})?#\d+|GH-\d+|https?:\/\/\S{1,500}\/(?:issues|work_items|pull)\/\d+)/;
const closesIssue = new RegExp(closing.source + issue.source, "gi");
const skipsCi = /\[((?:skip|no)[ _-](?:ci|actions)|(?:ci|actions)[ _-]skip)\]/gi;

/** Puts `Fixes #12`, `[skip ci]` and their like in round brackets, where no host obeys them. An issue that `wanted` names may be closed. */
export function withoutOrders(text: string, wanted: string): string {
  const named = new Set(wanted.match(new RegExp(issue.source, "gi")));
  return text
    .replace(closesIssue, (order, verb, gap, which) => (named.has(which) ? order : `${verb}${gap}(${which})`))
    .replace(skipsCi, "($1)");
}
