import { readdir, realpath } from "node:fs/promises";
import { dirname, join, relative, resolve, sep } from "node:path";
import type { ToolCall } from "@earendil-works/pi-ai";
import picomatch from "picomatch";
import { limits } from "../../model/limits.ts";
import { prompt } from "../../prompts/prompt.ts";
import type { ConversationOptions } from "../agent.ts";
import { frontMatter, load } from "./project-files.ts";
import { findSkills, skillLine, skillsIn } from "./skills.ts";
import { clipMiddle } from "./tool.ts";

/** What one of the project's files tells the model. `file` starts at the project's folder. */
export interface Guide {
  file: string;
  text: string;
}

const instructionFiles = ["AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md"];
/** How many words of a command are tried as paths. */
const COMMAND_WORDS = 50;

/** Holds no date and no path of the workspace, so that providers cache it from task to task. */
export async function systemPrompt(options: ConversationOptions): Promise<string> {
  const folder = await realpath(options.folder);
  const skills = options.abilities.includes("read") ? await findSkills(folder, options.env.HOME, options.skills) : [];
  const rules = (await rulesIn(folder, folder)).filter(({ patterns }) => patterns.length === 0);
  return prompt("builtin#system", {
    instructions: options.instructions,
    files: joinGuides([...(await instructionsIn(folder, folder)), ...rules]),
    skills: skills.map(skillLine).join("\n"),
  });
}

/** The instructions, rules and skills that apply to the paths of a call, beyond those in the system prompt. */
export async function guidesFor(call: ToolCall, options: ConversationOptions): Promise<Guide[]> {
  const project = await realpath(options.folder);
  const paths = await pathsOf(call, project);
  const offersSkills = options.abilities.includes("read") && options.skills.length === 0;
  const guides: Guide[] = [];
  for (const folder of new Set(paths.flatMap((path) => foldersDownTo(path, project)))) {
    const isNested = folder !== project;
    if (isNested) guides.push(...(await instructionsIn(folder, project)));
    for (const { patterns, ...rule } of await rulesIn(folder, project)) {
      const matches = (path: string): boolean =>
        picomatch.isMatch(relative(folder, path) || ".", patterns, { dot: true });
      if (patterns.length > 0 ? paths.some(matches) : isNested) guides.push(rule);
    }
    for (const skill of isNested && offersSkills ? await skillsIn(folder, project) : [])
      if (!skill.manual)
        guides.push({ file: skill.path, text: prompt("builtin#nested-skill", { skill: skillLine(skill) }) });
  }
  return guides;
}

export function joinGuides(guides: Guide[]): string {
  return clipMiddle(guides.map(({ text }) => text).join("\n\n"), limits.textLength);
}

/** The project's own files and folders that a call names. A dependency's instructions are a stranger's words. */
async function pathsOf({ name, arguments: input }: ToolCall, project: string): Promise<string[]> {
  const named = name === "bash" ? String(input.command).match(/[^\s"'`;|&<>()=]+/g) : [input.path];
  const words = [...new Set(named)].filter((word) => typeof word === "string").slice(0, COMMAND_WORDS);
  const paths = await Promise.all(words.map((word) => realpath(resolve(project, word)).catch(() => "")));
  return paths.filter(
    (path) => path.startsWith(project + sep) && !relative(project, path).split(sep).includes("node_modules"),
  );
}

function foldersDownTo(path: string, project: string): string[] {
  return path === project ? [project] : [...foldersDownTo(dirname(path), project), path];
}

async function instructionsIn(folder: string, project: string): Promise<Guide[]> {
  const files = new Set(instructionFiles.map((name) => join(folder, name)));
  // By their text, since one file is often a link to another, or a copy of it.
  const guides = new Map<string, Guide>();
  for (const file of files) {
    const text = await load(file, project);
    if (!text || guides.has(text)) continue;
    guides.set(text, guideOf(relative(project, file), text));
    // Claude Code's imports, which do not count inside code.
    for (const [, path = ""] of text.replace(/```[\s\S]*?```|`[^`\n]*`/g, "").matchAll(/(?<!\S)@(\S+\.md)\b/gi)) {
      files.add(resolve(dirname(file), path));
    }
  }
  return [...guides.values()];
}

/** Claude Code's rules. One with `paths` in its front matter applies only to the files that those patterns match. */
async function rulesIn(folder: string, project: string): Promise<(Guide & { patterns: string[] })[]> {
  const root = join(folder, ".claude", "rules");
  const names = await readdir(root, { recursive: true }).catch(() => []);
  const rules = names.sort().map(async (name) => {
    if (!/\.md$/i.test(name)) return [];
    const { body, field } = frontMatter(await load(join(root, name), project));
    // A list, in either of YAML's styles, or patterns between commas.
    const words =
      field("paths")
        .replace(/^\[(.*)\]$/, "$1")
        .match(/(?:\{[^}]*\}|[^\s,"'])+/g) ?? [];
    const patterns = words.filter((word) => word !== "-");
    return body ? [{ ...guideOf(relative(project, join(root, name)), body), patterns }] : [];
  });
  return (await Promise.all(rules)).flat();
}

function guideOf(file: string, text: string): Guide {
  return { file, text: `## ${file}\n\n${text}` };
}
