import { type Git, splitFields } from "./command.ts";

// Filters and merge drivers are commands in the user's git configuration. The runner's git starts them outside the sandbox.

export interface Drivers {
  filters: { name: string; kind: "clean" | "smudge" | "process"; command: string }[];
  merges: { name: string; command: string }[];
}

/** LFS is left out: it runs nothing from the working folder, and needs no key. */
export async function readDrivers(git: Git): Promise<Drivers> {
  const keys = "^(filter\\..+\\.(clean|smudge|process)|merge\\..+\\.driver)$";
  const settings = splitFields((await git.answer(["config", "-z", "--get-regexp", keys])) ?? "");
  // Of two values for one key, the later holds.
  const commands = new Map(settings.map((setting) => splitSetting(setting)));
  const drivers: Drivers = { filters: [], merges: [] };
  for (const [key, command] of commands) {
    const [, name = "", kind] = /^\w+\.(.+)\.(\w+)$/.exec(key) ?? [];
    if (!command) continue;
    if (kind === "driver") drivers.merges.push({ name, command });
    else if (name !== "lfs") drivers.filters.push({ name, kind: kind as "clean" | "smudge" | "process", command });
  }
  return drivers;
}

/** Splits one entry of `git config -z` into its key and value. A key with no value means true. */
export function splitSetting(setting: string): [key: string, value: string] {
  const [, key = "", value = "true"] = /^([^\n]*)(?:\n(.*))?/s.exec(setting) ?? [];
  return [key, value];
}

/**
 * Settings that start each filter in the user's `checkout`. Git would start it in the `workspace`, where
 * `./scripts/clean.sh` or `python -m tool` is whatever an agent has put there.
 */
export function filterSettings({ filters }: Drivers, checkout: string, workspace: string): string[] {
  return filters.map(({ name, kind, command }) => {
    // Git expands `%f` and `%%` in a clean or smudge command.
    const word = (path: string): string => shellWord(kind === "process" ? path : path.replaceAll("%", "%%"));
    // Some clean filters read the file that `%f` names, and must not get the user's version of it.
    const expand = (mark: string): string => (mark === "%f" ? `${word(`${workspace}/`)}%f` : mark);
    const line = kind === "clean" ? command.replace(/%./g, expand) : command;
    return `filter.${name}.${kind}=cd ${word(checkout)} || exit\nunset GIT_WORK_TREE GIT_INDEX_FILE\n${line}`;
  });
}

/**
 * Settings that turn a merge driver's result into a conflict if the driver only picked a side, as `merge=ours` does,
 * for the whole file or wherever the edits overlap. The file then gets both edits, with markers where they overlap.
 */
export function mergeSettings({ merges }: Drivers): string[] {
  return merges.map(
    ({ name, command }) => `merge.${name}.driver=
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

function shellWord(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}
