import { mkdir, readdir, stat, writeFile } from "node:fs/promises";
import { dirname, isAbsolute, join, relative } from "node:path";
import { textOf } from "../../guard/paths.ts";
import { expandHome } from "../config.ts";
import { copyIndex, entryAt, readPlain, removeAll } from "../files.ts";
import type { Repository } from "../repository.ts";
import { cloneFilterSettings, writeCloneFilter } from "./clone-filter.ts";
import type { CloneTemplate, ReadyWorkspace, Target, WorkspaceParts } from "./state.ts";

// The `.git` inside a workspace, which is there for the agent's own git commands. The runner writes it at each reset, and
// afterwards reads it only as data: its settings and hooks are the agent's.

const ALTERNATES = "objects/info/alternates";

/** The user's settings that say who commits and how files are stored. Remotes, credentials and hooks stay behind. */
const inherited =
  /^(user\.(name|email)|core\.(autocrlf|eol|filemode|symlinks|ignorecase|precomposeunicode)|filter\.lfs\..*|extensions\.objectformat)$/;

/** The clone's copy of the user's global attributes. In `info/attributes` they would overrule the project's. */
const ATTRIBUTES_COPY = "info/global-attributes";

const defaults = {
  "core.repositoryformatversion": "1",
  "core.bare": "false",
  "gc.auto": "0",
  "commit.gpgsign": "false",
  "submodule.active": ".",
  "user.name": "Teamwright",
  "user.email": "teamwright@localhost",
};

export async function cloneTemplate({ git, config, commonFolder, objects }: Repository): Promise<CloneTemplate> {
  const attributes = rulesIn(join(commonFolder, "info", "attributes"));
  const globalAttributes = rulesIn(config.values.get("core.attributesfile"));
  // The sandbox hides the user's global ignore file, so an agent's `git add --all` would stage what it ignores.
  const ignoreFiles = [config.values.get("core.excludesfile"), join(commonFolder, "info", "exclude")];
  const settings = [
    ...Object.entries(defaults),
    ...[...config.values].filter(([key]) => inherited.test(key)),
    ...Object.entries(globalAttributes ? { "core.attributesfile": `.git/${ATTRIBUTES_COPY}` } : {}),
    ...cloneFilterSettings(config),
  ].map(([key, value]) => {
    const [, section, subsection, name] = /^(\w+)\.(?:(.+)\.)?([\w-]+)$/.exec(key) ?? [];
    return `[${section}${subsection ? ` ${JSON.stringify(subsection)}` : ""}]\n\t${name} = ${JSON.stringify(value)}\n`;
  });
  const template: CloneTemplate = {
    config: settings.join(""),
    "packed-refs": "",
    "info/exclude": ignoreFiles.map(rulesIn).filter(Boolean).join("\n"),
    ...(attributes && { "info/attributes": attributes }),
    ...(globalAttributes && { [ATTRIBUTES_COPY]: globalAttributes }),
    [ALTERNATES]: `${objects[0]}\n`,
  };
  // Builds take their version from `git describe`, and checks compare with `main` or `origin/main`.
  const list = [
    "for-each-ref",
    "--format=%(objectname) %(refname) %(symref)",
    "refs/heads",
    "refs/remotes",
    "refs/tags",
  ];
  for (const [id, ref = "", pointsTo] of (await git.lines(list)).map((row) => row.split(" "))) {
    // A symbolic ref such as `origin/HEAD` cannot be packed.
    if (pointsTo) template[ref] = `ref: ${pointsTo}\n`;
    else template["packed-refs"] += `${id} ${ref}\n`;
  }
  return template;
}

/** The text of a file of ignore rules or attributes. It is empty if there is no such file, or if the path is relative. */
function rulesIn(path = ""): string {
  const file = expandHome(path);
  return isAbsolute(file) ? textOf(file).replace(/^\uFEFF/, "") : "";
}

/** The template with the user's refs as they are now. Null if the repository has moved, or its settings have changed. */
export async function renewedTemplate(repository: Repository, old: CloneTemplate): Promise<CloneTemplate | null> {
  const now = await cloneTemplate(repository);
  // The old configuration goes on with the settings of the submodules.
  if (now[ALTERNATES] !== old[ALTERNATES] || !old.config?.startsWith(now.config ?? "")) return null;
  return { ...now, config: old.config };
}

/** False if the folder's `.git` has been replaced, as by `git init`. */
export async function isOwnClone(folder: string): Promise<boolean> {
  return (await entryAt(join(folder, ".git", ALTERNATES))) !== null;
}

/**
 * Gives the folder a new `.git` that borrows the user's objects, as `git clone --shared` would. Writing its few files
 * starts no process, works for shallow and partial clones too, and leaves nothing that the last agent put there.
 * Returns the time by the file system's clock, which lags ours, for comparing with the times of files written later.
 */
export async function writeClone(parts: WorkspaceParts, template: CloneTemplate, target: Target): Promise<number> {
  const { repository, files } = parts;
  const gitFolder = join(files.folder, ".git");
  if ((await entryAt(gitFolder))?.isDirectory()) {
    // Submodules keep their own repositories in `modules`.
    const old = (await readdir(gitFolder)).filter((name) => name !== "modules");
    await Promise.all(old.map((name) => removeAll(join(gitFolder, name))));
  } else await removeAll(gitFolder);

  const shallow = await readPlain(join(repository.commonFolder, "shallow"));
  const branch = freeBranch(template);
  const head = { HEAD: `ref: ${branch}\n`, [branch]: `${target.start.commit}\n` };
  await Promise.all(
    Object.entries({ ...template, ...head, ...(shallow && { shallow }) }).map(async ([path, text]) => {
      await mkdir(dirname(join(gitFolder, path)), { recursive: true });
      await writeFile(join(gitFolder, path), text);
    }),
  );
  await copyIndex(files.index, join(gitFolder, "index"));
  await writeCloneFilter(parts, target);
  return (await stat(join(gitFolder, "HEAD"))).ctimeMs;
}

/** The clone's own branch is `work`, unless the user has a branch that it would hide or clash with. */
function freeBranch(template: CloneTemplate): string {
  const taken = new Set([...packedRefs(template["packed-refs"]).keys()].map((ref) => ref.split("/", 3).join("/")));
  let branch = "refs/heads/work";
  for (let n = 2; taken.has(branch); n++) branch = `refs/heads/work-${n}`;
  return branch;
}

/** Takes out whatever has been added to the clone's settings and hooks. */
export async function restoreSettings(workspace: ReadyWorkspace): Promise<void> {
  const { files, state } = workspace;
  const gitFolder = join(files.folder, ".git");
  if (!(await entryAt(gitFolder))?.isDirectory()) await writeClone(workspace, state.template, state);
  // A `commondir` file would make git take its settings and hooks from another folder.
  for (const name of ["config", "hooks", "commondir"]) await removeAll(join(gitFolder, name));
  await writeFile(join(gitFolder, "config"), state.template.config ?? "");
}

/** Work that is in the folder's `.git` and not in its files: a stash, and commits on branches that were left. */
export async function workInClone({ repository, files, state }: ReadyWorkspace): Promise<string[]> {
  const gitFolder = join(files.folder, ".git");
  const start = state.start.commit;
  const copied = packedRefs(state.template["packed-refs"]);
  const refs = await readRefs(gitFolder);
  const found = refs.has("refs/stash") ? ["a stash"] : [];
  const pointer = (await readPlain(join(gitFolder, "HEAD")))?.trim() ?? "";
  const head = /^[0-9a-f]+$/.test(pointer) ? pointer : (refs.get(pointer.replace("ref: ", "")) ?? start);
  for (const [ref, commit] of refs) {
    if (!ref.startsWith("refs/heads/") || [head, start, copied.get(ref)].includes(commit)) continue;
    const env = { GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(join(gitFolder, "objects")) };
    const only = await repository.git.run(["rev-list", "-1", commit, "--not", head, start, "--all"], { env });
    if (only.code !== 0 || only.stdout) found.push(`commits on the branch ${ref.slice("refs/heads/".length)}`);
  }
  return found;
}

function packedRefs(text: string | null | undefined): Map<string, string> {
  return new Map([...(text ?? "").matchAll(/^([0-9a-f]+) (.+)$/gm)].map(([, commit = "", ref = ""]) => [ref, commit]));
}

/** Reads a clone's refs from their files, since git would obey the agent's configuration beside them. */
async function readRefs(gitFolder: string): Promise<Map<string, string>> {
  const refs = packedRefs(await readPlain(join(gitFolder, "packed-refs")));
  const loose = join(gitFolder, "refs");
  if (!(await entryAt(loose))?.isDirectory()) return refs;
  for (const entry of await readdir(loose, { recursive: true, withFileTypes: true })) {
    const path = join(entry.parentPath, entry.name);
    const commit = (await readPlain(path))?.trim() ?? "";
    if (/^[0-9a-f]+$/.test(commit) && !path.endsWith(".lock")) refs.set(relative(gitFolder, path), commit);
  }
  return refs;
}
