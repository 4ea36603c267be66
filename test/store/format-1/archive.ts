import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

// An archive holds `board.sql`, the home and the repository. What would differ on another machine is a placeholder in
// it: @ROOT@ for the folder around them, @MODEL@ for the model's address, and @MACHINE@ for the id of the machine.

export const archiveOf = (kind: string) => join(import.meta.dirname, `${kind}.tar.gz`);

export function filesBelow(root: string): string[] {
  const entries = readdirSync(root, { recursive: true, withFileTypes: true });
  return entries.filter((entry) => entry.isFile()).map(({ parentPath, name }) => join(parentPath, name));
}

/** Makes each replacement in every text file below `root`. */
export function replaceBelow(root: string, replacements: Record<string, string>): void {
  for (const file of filesBelow(root)) {
    const before = readFileSync(file, "latin1");
    const after = Object.entries(replacements).reduce((text, [from, to]) => text.replaceAll(from, to), before);
    if (after !== before && !before.includes("\0")) writeFileSync(file, after, "latin1");
  }
}

export function unpack(kind: string, root: string): void {
  execFileSync("tar", ["--extract", "--gzip", "--no-same-owner", "--file", archiveOf(kind)], { cwd: root });
}
