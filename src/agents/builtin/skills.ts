import { globSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { basename, dirname, join, relative } from "node:path";
import { Problem } from "../../model/errors.ts";
import { suggest } from "../../model/names.ts";
import { frontMatter, load } from "./project-files.ts";

export interface Skill {
  name: string;
  description: string;
  path: string;
  /** Offered only to a profile that names it. */
  manual: boolean;
}

const skillFolders = [".claude/skills", ".agents/skills"];
/** The Agent Skills specification's limit. */
const DESCRIPTION_LENGTH = 1024;

/** The skills that a conversation starts with: those that are `wanted`, or else all at the top of the project and the home. */
export async function findSkills(
  folder: string,
  home: string | undefined,
  wanted: readonly string[],
): Promise<Skill[]> {
  const found = new Map<string, Skill>();
  const add = (skills: Skill[]): void => {
    for (const skill of skills) if (!found.has(skill.name.toLowerCase())) found.set(skill.name.toLowerCase(), skill);
  };
  add(await skillsIn(folder, folder));
  if (home) add(await skillsIn(home, undefined));
  if (wanted.length === 0) return [...found.values()].filter((skill) => !skill.manual);
  if (wanted.some((name) => !found.has(name.toLowerCase()))) {
    const nested = globSync(`*/**/{${skillFolders}}`, { cwd: folder, exclude: ["**/node_modules"] });
    for (const path of nested.sort()) add(await skillsIn(join(folder, path, "../.."), folder));
  }
  return wanted.map((name) => {
    const skill = found.get(name.toLowerCase());
    if (skill) return skill;
    throw new Problem(
      "unknown",
      `the skill "${name}" is not in ${skillFolders.join(" or ")}, in the project or the home folder.` +
        `${suggest(name, found.keys())} Commit it there, or take it out of the profile.`,
    );
  });
}

/** The skills of one folder. If that is in a `project`, their paths start there. */
export async function skillsIn(root: string, project: string | undefined): Promise<Skill[]> {
  const skills: Skill[] = [];
  for (const folder of skillFolders.map((name) => join(root, name))) {
    for (const name of (await readdir(folder).catch(() => [])).sort()) {
      const file = join(folder, name, "SKILL.md");
      const text = await load(file, project);
      if (text) skills.push(parseSkill(text, project ? relative(project, file) : file));
    }
  }
  return skills;
}

export function skillLine({ name, path, description }: Skill): string {
  return `- ${name} (${path}): ${description}`;
}

function parseSkill(text: string, path: string): Skill {
  const { body, field } = frontMatter(text);
  return {
    name: field("name") || basename(dirname(path)),
    description: (field("description") || body.replace(/\n.*/s, "")).slice(0, DESCRIPTION_LENGTH),
    path,
    manual: field("disable-model-invocation").toLowerCase() === "true",
  };
}
