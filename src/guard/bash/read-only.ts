import type { Arg } from "./words.ts";

// Which commands only read, and so may run without an ask.

/** Whether a program only reads when it is given these arguments. */
type Check = (args: string[]) => boolean;

const always: Check = () => true;

/** Passes unless an argument is one of these options: alone, in a cluster such as `-ro`, or abbreviated. */
function without(short: string, ...long: string[]): Check {
  return (args) =>
    !args.some((arg) => {
      const name = /^--([^=]+)/.exec(arg)?.[1];
      if (name) return long.some((option) => option.startsWith(name));
      return arg.startsWith("-") && [...short].some((letter) => arg.includes(letter));
    });
}

function only(pattern: RegExp): Check {
  return (args) => args.every((arg) => pattern.test(arg));
}

function startsWith(pattern: RegExp, rest: Check): Check {
  return ([first = "", ...others]) => pattern.test(first) && rest(others);
}

function each(names: string, check: Check): [string, Check][] {
  return names.split(" ").map((name) => [name, check]);
}

const gitReads = without("O", "output", "ext-diff", "open-files-in-pager", "show-signature", "help", "no-index");
const listing = /^(-[arv]+|--(all|remotes|verbose|show-current|no-color|(sort|format|contains|(no-)?merged)=.*))$/;
const listsNames: Check = (args) =>
  only(listing)(args) || startsWith(/^(-l|--list)$/, only(new RegExp(`${listing.source}|^[^-]`)))(args);

const gitCommands = new Map<string, Check>([
  ...each("status diff log show blame grep shortlog describe rev-parse rev-list merge-base name-rev", gitReads),
  ...each("ls-files ls-tree cat-file show-ref for-each-ref diff-tree check-ignore count-objects --version", gitReads),
  ...each("branch tag", listsNames),
  ["remote", only(/^-v$/)],
  ["stash", startsWith(/^(list|show)$/, gitReads)],
  ["worktree", startsWith(/^list$/, always)],
  ["reflog", (args) => args.length === 0 || startsWith(/^show$/, gitReads)(args)],
]);

function gitOnlyReads(args: string[]): boolean {
  let start = 0;
  while (/^(--no-pager|--no-optional-locks|-C)$/.test(args[start] ?? "")) start += args[start] === "-C" ? 2 : 1;
  // After -C, paths start in another folder, so they can be judged only if they stay below it.
  const climbs =
    args.slice(0, start).includes("-C") && args.slice(start).some((arg) => /^\/|(^|[/=])\.\.(\/|$)/.test(arg));
  return !climbs && (gitCommands.get(args[start] ?? "")?.(args.slice(start + 1)) ?? false);
}

const sedAddress = String.raw`(\d+|\$|/[^/\\[]*/)`;
const sedPrints = new RegExp(String.raw`^(${sedAddress}(,\+?${sedAddress})?)?[pdq]$`);
const sedReplaces = /^s\/([^/\\[\n]|\\.)*\/([^/\\\n]|\\.)*\/[gip\d]*$/;

/** Sed's language can write files and run commands, so only its two everyday forms pass. */
function sedOnlyPrints(args: string[]): boolean {
  const [program = "", ...files] = args.filter((arg) => !/^-[nEr]+$/.test(arg));
  const prints = sedReplaces.test(program) || program.split(";").every((one) => sedPrints.test(one.trim()));
  return prints && only(/^[^-]/)(files);
}

const findActs = /^-(exec|execdir|ok|okdir|delete|fls|fprint.*|files0-from|follow|L)$/;

/** Each program that only reads, unless it is told to write, to run something, or to follow links as it descends. */
const programs = new Map<string, Check>([
  ...each("cat head tail nl tac rev cut tr paste comm cmp fold column od stat basename dirname realpath", always),
  ...each("readlink cd pwd true false : seq sleep which type whoami id uname nproc df", always),
  ...each("wc du", without("L", "files0-from", "dereference")),
  ...each("md5sum sha1sum sha256sum shasum", without("c", "check")),
  ...each("grep egrep fgrep", without("RS", "dereference-recursive")),
  ...each("test [", without("vR")),
  ...each("node npm python python3 cargo rustc ruby", (args) => args.join(" ") === "--version"),
  ["ls", without("L", "dereference")],
  ["diff", without("r", "recursive")],
  ["rg", without("Lz", "pre", "hostname-bin", "search-zip", "follow")],
  ["sort", without("oT", "output", "compress-program", "temporary-directory", "files0-from")],
  ["tree", without("oRl")],
  ["file", without("Cfz", "compile", "files-from", "uncompress")],
  ["jq", (args) => without("fL", "from-file")(args) && !args.some((arg) => /\b(import|include)\b/.test(arg))],
  ["date", only(/^(\+|-u$|-I)/)],
  ["printf", startsWith(/^(?!-)([^%]|%[-\d.]*[sd%])*$/, always)],
  ["command", startsWith(/^-[vV]$/, always)],
  ["set", only(/^([-+][euxo]+(?<!o.)|pipefail)$/)],
  // `uniq` writes to its second file.
  ["uniq", (args) => args.filter((arg) => !/^-[a-zA-Z]+$/.test(arg)).length <= 1],
  ["find", (args) => !args.some((arg) => findActs.test(arg))],
  ["sed", sedOnlyPrints],
  ["git", gitOnlyReads],
]);

/** Whether a simple command is sure to change nothing and to run no other program. */
export function onlyReads(command: readonly Arg[]): boolean {
  const [name, ...args] = command.map((arg) => arg.value);
  if (name === "echo") return true;
  return args.every((arg) => arg !== null) && (programs.get(name ?? "")?.(args) ?? false);
}

/** Whether a program prints what is in the files below a folder that it is given. */
export function readsFolders(name: string): boolean {
  return /^([ef]?grep|rg|diff|git)$/.test(name);
}
