import { existsSync } from "node:fs";
import { basename, delimiter, dirname, isAbsolute, join } from "node:path";
import type { Env } from "../../process/marks.ts";
import { packageFile } from "../../prompts/prompt.ts";
import {
  entriesBelow,
  entriesIn,
  existingPaths,
  followPath,
  homeOf,
  isFolder,
  isWithin,
  passesThrough,
  realPath,
  statOf,
} from "../paths.ts";
import { gitFoldersIn } from "../sandbox/git.ts";
import { isEnvFile } from "../secrets/settings-files.ts";

// What a build needs from the user's home, and from other folders that the sandbox does not show by itself.

const inHome = [
  // Toolchains and their version managers.
  ".rustup .nvm .fnm .volta .nodenv .bun/bin .deno/bin .pyenv .rbenv .rvm .rubies .gem/ruby .goenv .jenv .sdkman .jdks",
  ".asdf .tool-versions .proto .dotnet .ghcup .opam .elan .juliaup .swiftly .nix-profile .local/lib Android/Sdk",
  ".python-version .ruby-version .node-version Library/Android/sdk Library/Java Library/Python Library/Developer/Toolchains",
  // Browsers that test tools have installed.
  "Library/Caches/ms-playwright Library/Caches/Cypress .cache/puppeteer .cache/selenium",
  // Where packages come from.
  ".yarnrc .yarnrc.yml .bunfig.toml .pip/pip.conf .cargo/config.toml .gemrc .condarc",
  ".m2/settings.xml .m2/toolchains.xml .m2/repository",
  // The skills that the user offers to agents.
  ".claude/skills .agents/skills",
].flatMap((line) => line.split(" "));

/** Each of these variables, the folder in the home that it stands for, and what is needed of that folder. */
const inXdgFolders = [
  ["XDG_DATA_HOME", ".local/share", "mise/installs fnm uv/python gem/ruby"],
  ["XDG_CACHE_HOME", ".cache", "ms-playwright Cypress"],
  ["XDG_CONFIG_HOME", ".config", "pip/pip.conf uv/uv.toml go/env mise/config.toml git/ignore git/attributes"],
] as const;

/** Variables whose values are paths, or lists of paths, that a build reads. */
const namesPaths = new RegExp(
  `^(${[
    "VIRTUAL_ENV CONDA_PREFIX GOROOT (JAVA|MAVEN|M2|GRADLE|RUSTUP|VOLTA|GEM|ANDROID|ANDROID_NDK|CUDA)_HOME",
    "(PYENV|RBENV|DOTNET|ANDROID_SDK|FLUTTER|VCPKG)_ROOT (NVM|FNM|SDKMAN|ASDF|ASDF_DATA)_DIR",
    "PYTHONPATH CLASSPATH CPATH PERL5LIB RUBYLIB (NODE|GEM|LIBRARY|LD_LIBRARY|PKG_CONFIG|CMAKE_PREFIX)_PATH",
    "PLAYWRIGHT_BROWSERS_PATH CYPRESS_CACHE_FOLDER PUPPETEER_(CACHE_DIR|EXECUTABLE_PATH) CHROME_(BIN|PATH)",
    "SSL_CERT_(FILE|DIR) NODE_EXTRA_CA_CERTS \\w+_(CA_BUNDLE|CAINFO) PIP_(CERT|CONFIG_FILE|FIND_LINKS)",
    "npm_config_(cafile|globalconfig)",
  ]
    .join(" ")
    .replaceAll(" ", "|")})$`,
);

/** A folder with one of these is a whole toolchain: a virtualenv, a conda environment, a JDK, Go or Flutter. */
const toolchainMarks = ["pyvenv.cfg", "conda-meta", "lib/modules", "pkg/tool", "bin/cache"];

/** Programs in these need nothing from elsewhere. The folders are large, and on WSL slow to list. */
const systemPrograms = /^(\/usr)?\/s?bin$|^\/mnt\/[a-z]\//;

/**
 * The folders of the programs on PATH with what those load, known toolchains and installed browsers. Links in
 * the `untrusted` folders are not followed, since an agent could have made them.
 */
export function toolchainPaths(env: Env, untrusted: string[] = []): string[] {
  const home = homeOf(env);
  const realHome = realPath(home);
  // A variable may name a folder that holds much else, as PYTHONPATH=~ would.
  const isTooWide = (real: string): boolean =>
    isWithin(realHome, real) || /^\/(private\/)?(var\/)?(tmp|run|var)$/.test(real);
  const usable = (paths: string[]): string[] =>
    [...new Set(paths)].filter((path) => existsSync(path) && !isTooWide(realPath(path)));
  const isInAny =
    (folders: string[]) =>
    (path: string): boolean =>
      folders.some((folder) => isWithin(path, folder));

  const programFolders = pathList(env.PATH).filter((folder) => !passesThrough(folder, untrusted));
  const links = programFolders.flatMap(linkedPrograms).filter(({ steps }) => !steps.some(isInAny(untrusted)));
  const folders = usable([
    ...inHome.map((path) => join(home, path)),
    ...inXdgFolders.flatMap(([name, usual, needed]) =>
      needed.split(" ").map((path) => join(env[name] || join(home, usual), path)),
    ),
    ...Object.entries(env).flatMap(([name, value]) => (namesPaths.test(name) ? pathList(value) : [])),
    ...(env.CARGO_HOME ? [join(env.CARGO_HOME, "config.toml")] : []),
    ...programFolders.flatMap((folder) => [folder, ...besidePrograms(realPath(folder), realHome)]),
    ...[...new Set(links.map(({ real }) => dirname(real)))].flatMap((folder) => neededBy(folder, realHome)),
  ]);
  // There may be thousands of links, and most lead only through those folders.
  const isListed = isInAny(existingPaths(folders));
  return [...folders, ...usable(links.filter(({ steps }) => !steps.every(isListed)).map(({ path }) => path))];
}

/** The folders of source code that the user's variables add to a build. Each may be another project of the user's. */
export function sourcePaths(env: Env): string[] {
  return ["PYTHONPATH", "NODE_PATH", "PERL5LIB", "RUBYLIB", "CLASSPATH"].flatMap((name) => pathList(env[name]));
}

/**
 * The files that may hold secrets in a folder that a build borrows: its `.env` files, and the `config` of each `.git`,
 * where a remote's URL may have a login. The rest of `.git` stays readable, since tools take a version from it.
 * Only a project is searched below its top: a toolchain is large, and keeps none of the user's secrets there.
 */
export function privateFilesIn(folder: string, isProject: boolean): string[] {
  return (isProject ? entriesBelow(folder).filter(mayBePrivate) : privateEntriesAtTop(folder)).flatMap((path) => {
    if (basename(path) !== ".git") return isFolder(path) ? [] : [path];
    const repositories = gitFoldersIn(realPath(dirname(path))).flatMap(({ top, submodules }) => [top, ...submodules]);
    return repositories.map((repository) => join(repository, "config"));
  });
}

const mayBePrivate = (path: string): boolean => basename(path) === ".git" || isEnvFile(path);

/** Only names with a leading dot count here: Go's toolchain, for one, needs its `go.env`. */
const privateEntriesAtTop = perFolder((folder) =>
  entriesIn(folder).flatMap(({ name }) => (name.startsWith(".") && mayBePrivate(name) ? join(folder, name) : [])),
);

/** What the `teamwright` on a command's PATH runs. */
export function ownPaths(): string[] {
  const parts = ["package.json", "bin", "dist", "src", "schemas", "node_modules"].map((part) => packageFile(part));
  return [process.execPath, ...parts].filter((path) => existsSync(path));
}

/** A program that is on PATH through a link, as `npm link`, pipx and version managers make them. */
interface LinkedProgram {
  path: string;
  /** Where the link leads. */
  real: string;
  /** The links on the way there, and `real`. */
  steps: string[];
}

export function linksOnPath(env: Env): LinkedProgram[] {
  return pathList(env.PATH).flatMap(linkedPrograms);
}

function linkedPrograms(folder: string): LinkedProgram[] {
  // A second link on the way, such as a version manager's `current`, can change while the folder does not.
  return linksIn(folder).map((link) => (link.steps.length > 2 ? followLink(link.path) : link));
}

const linksIn = perFolder((folder) =>
  (systemPrograms.test(folder) ? [] : entriesIn(folder))
    .filter((entry) => entry.isSymbolicLink())
    .map(({ name }) => followLink(join(folder, name))),
);

function followLink(path: string): LinkedProgram {
  const { real, links } = followPath(basename(path), realPath(dirname(path)));
  return { path, real, steps: [...links.map((link) => link.path), real] };
}

/** Every attempt looks at the same large folders. This repeats a look only if the folder's entries have changed. */
function perFolder<T>(look: (folder: string) => T[]): (folder: string) => T[] {
  const known = new Map<string, { version: string; found: T[] }>();
  return (folder) => {
    const stats = statOf(folder);
    if (!stats?.isDirectory()) return [];
    const version = `${stats.ino} ${stats.ctimeMs}`;
    if (known.get(folder)?.version !== version) known.set(folder, { version, found: look(folder) });
    return known.get(folder)?.found ?? [];
  };
}

function pathList(value: string | undefined): string[] {
  return [...new Set(value?.split(delimiter))].filter((path) => isAbsolute(path));
}

/** What a program needs that is on PATH through a link, which leads into `folder`. */
function neededBy(folder: string, home: string): string[] {
  const packages = /^.*?\/node_modules(?=\/|$)/.exec(folder)?.[0];
  return packages ? [packages] : besidePrograms(folder, home);
}

/** What the programs in a `bin` folder load. Its parent may be a project with secrets, so that is not shown whole. */
function besidePrograms(folder: string, home: string): string[] {
  const root = dirname(folder);
  if (!/^(s?bin|shims)$/.test(basename(folder)) || root === home) return [];
  if (toolchainMarks.some((mark) => existsSync(join(root, mark)))) {
    // A virtualenv's Python is a link to the one that made it.
    const python = dirname(realPath(join(folder, "python")));
    return [root, join(folder, "python"), ...(python === folder ? [] : besidePrograms(python, home))];
  }
  const parts = ["lib", "lib64", "libexec", "include", "boot", "conf"];
  // All kinds of programs keep their data in ~/.local/share.
  return [folder, ...[...parts, ...(basename(root) === ".local" ? [] : ["share"])].map((part) => join(root, part))];
}
