import { stat } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { quoted } from "../model/text.ts";
import type { Git } from "./command.ts";

// The user's git configuration. Its filters and merge drivers are commands, which the runner's git starts outside the
// sandbox, so each is wrapped in settings that keep an agent's files from steering it.

/** The settings that hold in the user's checkout. */
export class UserConfig {
  /** By key, as git prints it. Of two values for one key, this has the later. */
  values = new Map<string, string>();
  readonly #git: Git;
  /** The files that git reads settings from, or would if they existed. */
  readonly #files: Set<string>;
  #versionRead = "";

  constructor(git: Git, gitFolder: string, commonFolder: string) {
    const { GIT_CONFIG_SYSTEM, GIT_CONFIG_GLOBAL, XDG_CONFIG_HOME } = process.env;
    this.#git = git;
    this.#files = new Set([
      GIT_CONFIG_SYSTEM ?? "/etc/gitconfig",
      GIT_CONFIG_GLOBAL ?? join(homedir(), ".gitconfig"),
      join(XDG_CONFIG_HOME || join(homedir(), ".config"), "git", "config"),
      join(commonFolder, "config"),
      join(gitFolder, "config.worktree"),
      // An `includeIf` may depend on the current branch.
      join(gitFolder, "HEAD"),
    ]);
  }

  /** Brings `values` up to date. Each step of a task calls this, so git is asked only if one of its files has changed. */
  async refresh(): Promise<void> {
    const entries = await Promise.all([...this.#files].map((file) => stat(file).catch(() => null)));
    const version = entries.map((entry) => entry && `${entry.ino} ${entry.size} ${entry.ctimeMs}`).join();
    if (version === this.#versionRead) return;
    const listing = await this.#git.text(["config", "--list", "--show-origin", "-z"]);
    this.values = new Map();
    for (const [, origin = "", setting = ""] of listing.matchAll(/([^\0]+)\0([^\0]+)\0/g)) {
      const [key, value] = splitSetting(setting);
      this.values.set(key, value);
      if (!origin.startsWith("file:")) continue;
      const file = resolve(this.#git.folder, origin.slice("file:".length));
      this.#files.add(file);
      if (/^include(if\..+)?\.path$/.test(key)) this.#files.add(resolve(dirname(file), expandHome(value)));
    }
    this.#versionRead = version;
  }

  get filters(): { name: string; kind: string; command: string }[] {
    return [...this.values].flatMap(([key, command]) => {
      const [, name, kind] = /^filter\.(.+)\.(clean|smudge|process)$/.exec(key) ?? [];
      return name && kind && command ? { name, kind, command } : [];
    });
  }

  /**
   * Settings that start each filter outside the `workspace`. Git would start it there, where `./scripts/clean.sh` or
   * `python -m tool` is whatever an agent has written.
   */
  filterSettings(workspace: string): string[] {
    return this.filters.map(({ name, kind, command }) => {
      // Git expands `%f` and `%%` in a clean or smudge command.
      const word = (path: string): string => quoted(kind === "process" ? path : path.replaceAll("%", "%%"));
      // Some clean filters read the file that `%f` names, and must get the workspace's version of it.
      const expand = (mark: string): string => (mark === "%f" ? `${word(`${workspace}/`)}%f` : mark);
      const line = kind === "clean" ? command.replace(/%./g, expand) : command;
      const enter = name === "lfs" ? ENTER_EMPTY_FOLDER : `cd ${word(this.#git.folder)} || exit`;
      return `filter.${name}.${kind}=unset GIT_WORK_TREE GIT_INDEX_FILE\n${enter}\n${line}`;
    });
  }

  /**
   * Settings that turn a merge driver's result into a conflict if the driver only picked a side, as `merge=ours` does,
   * for the whole file or wherever the edits overlap. The file then gets both edits, with markers where they overlap.
   */
  mergeSettings(): string[] {
    const drivers = [...this.values].filter(([key, command]) => /^merge\..+\.driver$/.test(key) && command);
    return drivers.map(
      ([key, command]) => `${key}=
      sides=$(mktemp -d) || exit 255
      trap 'rm -r "$sides"' EXIT
      cp %O "$sides/base" && cp %A "$sides/ours" && cp %B "$sides/theirs" || exit 255
      (\n${command}\n)
      status=$?
      by_lines() { git merge-file -p -L ours -L base -L theirs "$@" "$sides/ours" "$sides/base" "$sides/theirs"; }
      by_lines > "$sides/both" && cmp -s %A "$sides/both" && exit $status
      by_lines --ours > "$sides/mostly-ours"
      by_lines --theirs > "$sides/mostly-theirs"
      for side in base ours theirs mostly-ours mostly-theirs; do
        cmp -s %A "$sides/$side" || continue
        [ -s "$sides/both" ] && cp "$sides/both" %A
        exit 1
      done
      exit $status`,
    );
  }
}

/**
 * Git LFS takes its server's address from the `.lfsconfig` in its work tree, so it cannot run in a workspace. It cannot
 * run in the user's checkout either, where it would take the size of their file for that of the workspace's, and store
 * only a part. In an empty folder it reads the `.lfsconfig` of the user's index.
 */
const ENTER_EMPTY_FOLDER = `empty=$(mktemp -d) && cd "$empty" || exit
trap 'rm -r "$empty"' EXIT
export GIT_WORK_TREE="$PWD"`;

/** Splits one entry of `git config -z` into its key and value. A key with no value means true. */
export function splitSetting(setting: string): [key: string, value: string] {
  const [, key = "", value = "true"] = /^([^\n]*)(?:\n(.*))?/s.exec(setting) ?? [];
  return [key, value];
}

export function expandHome(path: string): string {
  return path.replace(/^~(?=\/)/, homedir);
}
