import { createHash, randomUUID } from "node:crypto";
import { mkdir, readdir, readFile, realpath, rename, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { stringify } from "yaml";
import { Problem } from "../../model/errors.ts";
import { nameKey, validName } from "../../model/names.ts";
import type { Profile } from "../../model/settings.ts";
import { readText } from "../source.ts";
import { layoutOf } from "./front-matter.ts";
import { parseProfile } from "./parse.ts";

interface NewProfile
  extends Partial<Pick<Profile, "description" | "prompt" | "agent" | "model" | "tools" | "permissions">> {
  folder: string;
  name: string;
}

/** Writes a new profile, and returns its path. It never overwrites one, nor writes one that would not load. */
export async function addProfile({ folder, prompt = "", ...fields }: NewProfile): Promise<string> {
  const name = validName("profile", fields.name);
  const file = join(folder, `${name}.md`);
  const { description, agent, model, tools, permissions } = fields;
  const head = stringify({ name, description, agent, model, tools, permissions }, { lineWidth: 0 });
  const text = `---\n${head}---\n${prompt.trim()}\n`;
  parseProfile(file, text, { source: "repository", foreign: false, agents: null, servers: {}, warn: () => {} });

  await mkdir(folder, { recursive: true });
  const exists = (path: string): Problem =>
    new Problem("refused", `${path}: there is a profile "${name}" already. Edit it, or choose another name.`);
  for (const entry of await readdir(folder, { recursive: true })) {
    if (!/\.md$/i.test(entry)) continue;
    const declared = /^name: *["']?([^"'\s]+)/im.exec(await readText(join(folder, entry)))?.[1];
    if ([entry.slice(0, -3), declared].some((other = "") => nameKey(other) === nameKey(name)))
      throw exists(join(folder, entry));
  }
  await writeFile(file, text, { flag: "wx" }).catch((error) =>
    Promise.reject(error.code === "EEXIST" ? exists(file) : error),
  );
  return file;
}

const MARK = "# The description is model-written:";

/** The mark holds a hash of the text, so that a description which a person edits becomes that person's. */
function markOf(description: string): string {
  return `${MARK} ${createHash("sha256").update(description).digest("hex").slice(0, 8)}`;
}

/** Whether a person wrote the profile's description. */
export async function hasOwnDescription(profile: Profile): Promise<boolean> {
  return profile.description !== "" && !(await readText(profile.file)).includes(markOf(profile.description));
}

export function refuseBuiltIn({ name, source }: Profile): void {
  const way = `Make your own with: teamwright profile add ${name}`;
  if (source === "built-in") throw new Problem("refused", `The profile "${name}" is built in. ${way}`);
}

/** Sets a description that a model wrote. Every other byte of the file stays as it is. */
export async function setDescription(profile: Profile, text: string): Promise<void> {
  refuseBuiltIn(profile);
  const file = await realpath(profile.file);
  // Each line keeps its own ending.
  const lines = (await readFile(file, "utf8")).split(/(?<=\n|\r(?!\n))/);
  const layout = layoutOf(profile.file, lines);
  if (!layout) throw new Problem("invalid", `${profile.file}:1: the front matter is gone. Put it back.`);
  const [start, end] = layout.description ?? [layout.close, layout.close];
  const ending = /[\r\n]+$/.exec(lines[layout.open] ?? "")?.[0];
  const description = text.replace(/[\p{Cc}\s\uFFFD]+/gu, " ").trim();
  const from = lines[start - 1]?.startsWith(MARK) ? start - 1 : start;
  lines.splice(from, end - from, `${markOf(description)}${ending}description: ${JSON.stringify(description)}${ending}`);
  const draft = `${file}.${randomUUID()}.tmp`;
  await writeFile(draft, lines.join(""), { mode: (await stat(file)).mode, flush: true });
  await rename(draft, file);
}
