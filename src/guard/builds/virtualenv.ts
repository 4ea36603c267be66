import { existsSync, readFileSync } from "node:fs";
import { basename, delimiter, dirname, isAbsolute, join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import type { Repository } from "../../git/repository.ts";
import type { Env } from "../../process/marks.ts";
import { capture } from "../../process/run.ts";
import { entriesIn, isWithin, pathReplacer, realPath, textOf } from "../paths.ts";

// The user's Python may have the project installed, and then imports it from their checkout wherever it is started.
// So each workspace gets a thin virtualenv of its own. It borrows the user's packages, takes the project from the
// workspace, and receives whatever is installed there, so that the user's own never changes.

/** The Python that the user's tests run on. */
export interface Python {
  executable: string;
  /** The folder of its virtualenv or installation. */
  prefix: string;
  /** Where a virtualenv of this Python keeps its packages, from the virtualenv's folder. */
  packagesPath: string;
  /** The real folders of its packages, in the order in which it searches them. */
  packageFolders: string[];
  scriptFolders: string[];
  /** The files by which it finds editable installs, by name. */
  finders: Record<string, string>;
  /** The folders of the projects that are installed as editable. */
  editable: string[];
  /** The folders of the projects of which a copy is installed. */
  copied: string[];
}

/** Asks Python where it keeps things. It runs outside the sandbox, so Python gets -I -S, and loads nothing of the project's. */
const QUESTION = `import site, sys
print(sys.executable, sys.base_prefix, "lib/%s%d.%d%s/site-packages" % (
  "pypy" if hasattr(sys, "pypy_version_info") else "python", *sys.version_info[:2], "t" * ("t" in sys.abiflags)),
  site.getuserbase(), site.getusersitepackages(), *site.getsitepackages([sys.base_prefix]), sep="\\n")`;

/**
 * The active virtualenv, or else the checkout's own, or else the Python on PATH if it has the project installed. Null
 * if there is none of them, and workspaces need no virtualenv of their own.
 */
export async function findPython(env: Env, { root: checkout, git }: Repository): Promise<Python | null> {
  const manifests = ["pyproject.toml", "setup.py", "setup.cfg"].map((name) => `:(glob)**/${name}`);
  const usual = [".venv", "venv"];
  const tracked = await git.fields(["ls-files", "-z", "--", ...manifests, ...usual.map((name) => `:(icase)${name}`)]);
  // A virtualenv that came with the repository is not the user's, and its Python could be any program.
  const own = usual.filter((name) => !tracked.some((file) => file.toLowerCase().split("/")[0] === name));
  const virtualenv = [env.VIRTUAL_ENV ?? [], own.map((name) => join(checkout, name))].flat().find(isVirtualenv);
  const onPath = tracked.length > 0 ? (env.PATH ?? "").split(delimiter) : [];
  const program = (virtualenv ? [join(virtualenv, "bin")] : onPath)
    .map((folder) => join(folder, "python3"))
    .find((path) => isAbsolute(path) && existsSync(path));
  if (!program) return null;
  const options = { cwd: checkout, env, timeoutMs: 60_000 };
  const { code, stdout } = await capture([program, "-ISBc", QUESTION], options);
  if (code !== 0) return null;

  const [executable = "", base = "", packagesPath = "", userBase = "", ...shared] = stdout.trimEnd().split("\n");
  const settings = join(executable, "../../pyvenv.cfg");
  const prefix = existsSync(settings) ? dirname(settings) : base;
  const seesShared =
    prefix === base || /^include-system-site-packages\s*=\s*true/im.test(readFileSync(settings, "utf8"));
  const listed = [...(prefix === base ? [] : [join(prefix, packagesPath)]), ...(seesShared ? shared : [])];
  const packageFolders = [...new Set(listed.filter((path) => existsSync(path)).map((path) => realPath(path)))];
  const entries = packageFolders.flatMap((folder) => entriesIn(folder).map(({ name }) => join(folder, name)));
  const finders = entries.filter((path) => /\.(pth|egg-link)$|^_+editable.*\.py$/.test(basename(path)));
  const origins = entries.filter((path) => path.endsWith(".dist-info")).flatMap(originOf);
  const sharedScripts = [join(userBase, "bin"), ...(base === "/usr" ? ["/usr/local/bin"] : [])];
  const python: Python = {
    executable,
    prefix,
    packagesPath,
    packageFolders,
    scriptFolders: [...(prefix === base ? sharedScripts : []), dirname(executable)],
    finders: Object.fromEntries(finders.toReversed().map((path) => [basename(path), readFileSync(path, "utf8")])),
    editable: origins.filter(({ editable }) => editable).map(({ folder }) => folder),
    copied: origins.filter(({ editable }) => !editable).map(({ folder }) => folder),
  };
  // Older installers record only the path itself.
  python.editable.push(...Object.values(python.finders).flatMap((text) => text.match(/^\/.*[^/\s]/gm) ?? []));
  const hasProject = [...python.editable, ...python.copied].some((path) => isWithin(realPath(path), checkout));
  return hasProject || isVirtualenv(prefix) ? python : null;
}

function isVirtualenv(folder: string): boolean {
  return existsSync(join(folder, "pyvenv.cfg"));
}

/** The local folder that a package was installed from, as PEP 610 records it. */
function originOf(distInfo: string): { folder: string; editable: boolean }[] {
  const { url, dir_info: info } = JSON.parse(textOf(join(distInfo, "direct_url.json")) || "{}");
  return info && url.startsWith("file:") ? [{ folder: fileURLToPath(url), editable: info.editable === true }] : [];
}

/** A file's text, or the target of a link. */
export type Entry = { text: string } | { target: string };

/** The way from the checkout to a workspace. */
interface Move {
  /** The real path of the checkout. */
  checkout: string;
  workspace: string;
  /** Turns the paths of the checkout in a text into the workspace's. */
  redirect(text: string): string;
}

/** The files of a workspace's own virtualenv, which is to be at `folder`, by their paths in it. */
export function virtualenvFiles(python: Python, folder: string, move: Move): Record<string, Entry> {
  const { executable, prefix, packagesPath } = python;
  const files: Record<string, Entry> = {};
  const base = realPath(executable);
  const own = join(folder, "bin", "python");
  const toOwn = pathReplacer([prefix], folder);
  for (const [name, text] of scriptsOf(python)) {
    // A long path or one with spaces cannot stand after #!, so a shell starts Python, in lines that Python skips.
    const start = `#!/bin/sh\n'''exec' "${own.replace(/["$`\\]/g, "\\$&")}" "$0" "$@"\n' '''\n`;
    files[`bin/${name}`] = { text: start + move.redirect(text) };
  }
  const activate = join(prefix, "bin", "activate");
  if (isVirtualenv(prefix) && existsSync(activate))
    files["bin/activate"] = { text: toOwn(readFileSync(activate, "utf8")) };
  for (const name of ["python", "python3", basename(base)]) files[`bin/${name}`] = { target: base };
  const settings = isVirtualenv(prefix)
    ? readFileSync(join(prefix, "pyvenv.cfg"), "utf8")
    : `home = ${dirname(base)}\n`;
  // The system's packages are among the borrowed ones, if the user's Python sees them.
  files["pyvenv.cfg"] = {
    text: `${settings.replace(/^include-system.*\n/m, "")}include-system-site-packages = false\n`,
  };

  // An installed copy of the project is as old as its installation, so the workspace's source goes before it.
  const sources = python.copied
    .map((path) => realPath(path))
    .filter((path) => isWithin(path, move.checkout))
    .map((path) => join(move.workspace, relative(move.checkout, path), existsSync(join(path, "src")) ? "src" : ""));
  // Python reads these files in the order of their names, and the user's own may import the user's packages.
  files[`${packagesPath}/!borrowed.pth`] = { text: `${[...sources, ...python.packageFolders].join("\n")}\n` };
  for (const [name, text] of Object.entries(python.finders))
    files[`${packagesPath}/${name}`] = { text: move.redirect(text) };
  return files;
}

/** A launcher's first lines, in either of the forms that installers write. The interpreter is the group that matches. */
const launcher =
  /^#!(\/\S*\/(?:python|pypy)[\d.]*)[^\n]*\n|^#!\/bin\/sh\n'''exec' ["']?(.+?)["']? "\$0" "\$@"\n' '''\n/;
const LARGEST_SCRIPT_BYTES = 64_000;

/** The programs, such as `pytest`, that start this Python by its full path: their names, and their text after that. */
function scriptsOf({ scriptFolders, executable }: Python): Map<string, string> {
  const scripts = new Map<string, string>();
  for (const folder of scriptFolders) {
    for (const { name } of entriesIn(folder).filter((entry) => entry.isFile() && !scripts.has(entry.name))) {
      const text = textOf(join(folder, name), LARGEST_SCRIPT_BYTES);
      const [start, plain, throughShell] = launcher.exec(text) ?? [];
      const interpreter = plain ?? throughShell;
      if (start && interpreter && realPath(dirname(interpreter)) === realPath(dirname(executable)))
        scripts.set(name, text.slice(start.length));
    }
  }
  return scripts;
}
