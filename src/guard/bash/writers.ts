import { basename, join } from "node:path";

const changesAll = /^(rm|rmdir|unlink|mv|tee|touch|mkdir|truncate|chmod|git (rm|mv))$/;
const copies = /^(cp|mv|ln|install|rsync)$/;
const editsInPlace = /^(sed|perl)$/;

/** The paths that a well-known program would change, given these arguments. It may name a few that are no paths. */
export function pathsChanged([program = "", ...args]: readonly string[]): string[] {
  const operands = args.filter((arg) => !arg.startsWith("-"));
  const name = basename(program) === "git" ? `git ${operands.shift()}` : basename(program);
  if (name === "dd") return operands.flatMap((arg) => (arg.startsWith("of=") ? arg.slice(3) : []));
  if (editsInPlace.test(name)) return args.some((arg) => /^(-[a-zA-Z]*i|--in-place)/.test(arg)) ? operands : [];
  const target = copies.test(name) ? operands.at(-1) : undefined;
  // The target may be a folder.
  const made = target ? [target, ...operands.slice(0, -1).map((source) => join(target, basename(source)))] : [];
  return changesAll.test(name) ? [...operands, ...made] : made;
}
