import { basename } from "node:path";
import type { Arg } from "./words.ts";

/** Variables that change only how a program prints, and not which code runs. */
export const harmlessVariable = /^(CI|NO_COLOR|FORCE_COLOR|TERM|TZ|LANG|LC_[A-Z]+|NODE_ENV|RUST_BACKTRACE)$/;

/** Programs that only run the rest of their arguments, and the options with which that stays so. */
const transparent = new Map([
  ["timeout", /^[\d.]+[smhd]?$|^-k$|^--(foreground|preserve-status)$/],
  ["nice", /^-n$|^-?\d+$/],
  ["stdbuf", /^-[ioe]\w+$/],
  ["time", /^-p$/],
  ["nohup", /^--$/],
  ["command", /^--$/],
  ["exec", /^--$/],
  ["env", new RegExp(`^${harmlessVariable.source.slice(1, -1)}=`)],
  ["xargs", /^-[0r]$|^-[nP]\d*$|^\d+$/],
]);

/** Programs that run some later argument, in ways that are not worth following. */
const opaque = new Set("sudo doas su builtin setsid ionice flock watch chroot unshare strace npx busybox".split(" "));

/** Stands for the arguments that `xargs` takes from its input. */
const unknown: Arg = { text: "…", value: null };

/** The command that is left when `timeout 5` and its like are taken off the front. */
export function unwrap(args: readonly Arg[]): readonly Arg[] {
  let start = 0;
  let fromInput = false;
  for (;;) {
    const name = args[start]?.value ?? "";
    const option = transparent.get(name);
    let next = start + 1;
    while (option?.test(args[next]?.value ?? "")) next++;
    if (!option || !/^[^-=][^=]*$/.test(args[next]?.value ?? "")) break;
    fromInput ||= name === "xargs";
    start = next;
  }
  return fromInput ? [...args.slice(start), unknown] : args.slice(start);
}

/** How far into its arguments a wrapper's command is looked for. */
const MOST_OPTIONS = 32;

/** The command itself and, if it is a wrapper, everything that it might run. */
export function mightRun(args: readonly Arg[]): (readonly Arg[])[] {
  const name = basename(args[0]?.value ?? "");
  if (!transparent.has(name) && !opaque.has(name)) return [args];
  return args.slice(0, MOST_OPTIONS).map((_, start) => args.slice(start));
}

/** The script of `bash -c SCRIPT` or `eval SCRIPT`. `plain` says that running it is all that the command does. */
export function innerScript(args: readonly Arg[]): { source: string; plain: boolean } | null {
  const [name = "", ...rest] = args.map((arg) => arg.value ?? arg.text);
  if (name === "eval") return { source: rest.join(" "), plain: false };
  const flag = /^(ba|z|da)?sh$/.test(basename(name)) ? rest.findIndex((arg) => /^-[a-z]*c[a-z]*$/.test(arg)) : -1;
  const source = rest.slice(flag + 1).find((arg) => !arg.startsWith("-"));
  if (flag < 0 || source === undefined) return null;
  const known = args.every((arg) => arg.value !== null) && /^(\/usr)?(\/bin\/)?(ba|z)?sh$/.test(name);
  return { source, plain: known && rest.length === 2 && /^-[leu]*c$/.test(rest[0] ?? "") };
}

/** The commands of `find -exec`. */
export function innerCommands(args: readonly Arg[]): Arg[][] {
  if (basename(args[0]?.value ?? "") !== "find") return [];
  const commands: Arg[][] = [];
  let open: Arg[] | null = null;
  for (const arg of args) {
    if (open && (arg.value === ";" || (arg.value === "+" && open.at(-1)?.value === null))) open = null;
    else if (open) open.push(arg.value?.includes("{}") ? { ...arg, value: null } : arg);
    else if (/^-(exec|ok)(dir)?$/.test(arg.value ?? "")) {
      open = [];
      commands.push(open);
    }
  }
  return commands;
}
