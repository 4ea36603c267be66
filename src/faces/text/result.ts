import type { Proposed } from "../../actions/forge/proposed.ts";
import type { Cleaned, Pruned } from "../../actions/results/clean.ts";
import type { Merged } from "../../actions/results/handover.ts";
import { indent } from "./layout.ts";

export function drawMerged({ branch, into, commit, how }: Merged): string {
  const target = into ?? "HEAD";
  if (how === "up-to-date") return `${target} has all of ${branch} already.`;
  return `Merged ${branch} into ${target}, which is now at ${commit.slice(0, 8)}.`;
}

export function drawProposed({ branch, remote, base, draft, url, opened, reason }: Proposed): string {
  const pushed = `Pushed ${branch} to ${remote}.`;
  if (opened) return `${pushed}\nIts ${draft ? "draft " : ""}pull request into ${base}: ${url}`;
  return [pushed, reason && `No pull request was opened: ${reason}`, `Open one into ${base}${url ? `: ${url}` : "."}`]
    .filter(Boolean)
    .join("\n");
}

function listed(heading: string, lines: string[]): string[] {
  return lines.length > 0 ? [`${heading}\n${indent(lines.join("\n"))}`] : [];
}

export function drawCleaned({ team, removed, kept }: Cleaned): string {
  const unlanded = kept.map(({ where, what }) => `${where}: ${what}`);
  const parts = [
    ...listed("Removed:", removed),
    ...listed("Kept (--discard removes all of these but your own folders):", unlanded),
  ];
  return parts.join("\n") || `Team "${team}" has nothing to remove.`;
}

export function drawPruned({ deleted, kept }: Pruned): string {
  const reasons = kept.map(({ team, reason }) => `${team}: ${reason}`);
  return [...listed("Deleted:", deleted), ...listed("Kept:", reasons)].join("\n") || "No team ended that long ago.";
}
