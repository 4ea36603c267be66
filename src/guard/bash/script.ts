import { resolve } from "node:path";
import { type Command, forEachChild, parse, type Redirection, type SyntaxNode } from "unbash";
import { isFolder } from "../paths.ts";
import { type Arg, expand } from "./words.ts";
import { harmlessVariable, innerCommands, innerScript, mightRun, unwrap } from "./wrappers.ts";

/** One simple command, wherever in the script it stands. */
export interface Part {
  /** The variables that it sets, as typed, unless they are harmless. */
  assignments: string[];
  args: readonly Arg[];
  /** The files of its redirections. */
  reads: Arg[];
  writes: Arg[];
  /** Each folder that it may run in, after any `cd` before it. */
  folders: Folders;
  /** A pipe or a here-document gives it input, which to an interpreter is the program. */
  hasInput?: boolean;
}

export interface Script {
  parts: Part[];
  /** False if it has a syntax error, so that there may be more parts. */
  parsed: boolean;
  /** False if the parts may not do what they seem to: it defines a function, say, or goes to a computed folder. */
  clear: boolean;
  /** The text of each here-document, which is a command's input and no part of the command. */
  hereDocuments: string[];
}

type Folders = readonly string[];

const DEEPEST_NESTING = 8;
const MOST_FOLDERS = 16;
/** Arithmetic runs substitutions that it finds in a variable's value, and `[[` does arithmetic. */
const unclearSyntax = /^(Function|Coproc|Select|TestCommand|Arithmetic.*|FileDescriptorVariable)$/;
const noFile = /^\/dev\/(null|stdin|stdout|stderr)$/;

/** Takes a shell command apart, through substitutions, `bash -c` and `find -exec`. Runs nothing. */
export function readScript(source: string, folder: string): Script {
  const script: Script = { parts: [], parsed: true, clear: true, hereDocuments: [] };
  let depth = 0;

  /** Returns the folders that the shell may be in afterwards. */
  function visit(node: SyntaxNode, folders: Folders): Folders {
    const first = script.parts.length;
    const after = enter(node, folders);
    const redirects = node.type === "Command" || node.type === "Redirected" ? node.redirects : [];
    const hasInput = redirects.some(({ type }) => type !== "Redirect");
    if (hasInput || node.type === "Pipeline")
      for (const part of script.parts.slice(first + Number(!hasInput))) part.hasInput = true;
    return after;
  }

  function enter(node: SyntaxNode, folders: Folders): Folders {
    if (node.type === "Script" && node.errors?.length) script.parsed = false;
    if (node.type === "HereDocBody") script.hereDocuments.push(node.text);
    if (isUnclear(node)) script.clear = false;
    if (node.type === "Command") return visitCommand(node, folders);
    if (node.type === "Redirected") {
      script.parts.push({ assignments: [], args: [], ...filesOf(node.redirects, folders), folders });
    }

    const inOrder = /^(Script|CompoundList|Statement)$/.test(node.type) || isChain(node);
    let now = folders;
    const passed = new Set<string>();
    forEachChild(node, (child) => {
      const after = visit(child, now);
      now = inOrder ? after : distinctFolders([...now, ...after]);
      for (const one of after) passed.add(one);
    });
    if (/^(For|While)$/.test(node.type) && now.length > folders.length) script.clear = false;
    const inSubshell = /^(Subshell|CommandExpansion|ProcessSubstitution)$/.test(node.type);
    if (inSubshell || (node.type === "Statement" && node.background)) return folders;
    // A chain may stop after any of its commands.
    return isChain(node) ? distinctFolders([...passed]) : now;
  }

  function visitCommand(node: Command, folders: Folders): Folders {
    forEachChild(node, (child) => void visit(child, folders));
    const args = [...(node.name ? [node.name] : []), ...node.args].flatMap((word) =>
      word.type === "Word" ? expand(word, folders) : [{ text: word.text, value: null }],
    );
    const assignments = node.prefix.flatMap((one) =>
      one.type === "Assignment" && !harmlessVariable.test(one.name) ? [one.text] : [],
    );
    addPart({ assignments, args, ...filesOf(node.redirects, folders), folders });
    // To a shell, a here-document is more commands.
    if (/(^|\/)(ba|z|da)?sh$/.test(unwrap(args)[0]?.value ?? ""))
      for (const input of node.redirects) if (input.type === "HereDoc") visitInput(input.body.text, folders);
    return afterCd(args, folders);
  }

  function visitInput(text: string, folders: Folders): void {
    if (++depth > DEEPEST_NESTING) script.parsed = false;
    else visit(parse(text), folders);
    depth--;
  }

  function addPart(part: Part): void {
    if (++depth > DEEPEST_NESTING) script.parsed = false;
    else {
      const args = unwrap(part.args);
      const runsOnlyAScript = part.assignments.length === 0 && innerScript(args)?.plain;
      script.parts.push(runsOnlyAScript ? { ...part, args: [] } : part);
      const inner = mightRun(args).map(innerScript).find(Boolean);
      if (inner) visit(parse(inner.source), part.folders);
      for (const command of innerCommands(args)) addPart({ ...part, args: command, reads: [], writes: [] });
    }
    depth--;
  }

  function afterCd(args: readonly Arg[], folders: Folders): Folders {
    if (!mightRun(args).some(([name]) => /^(cd|pushd|popd)$/.test(name?.value ?? ""))) return folders;
    const target = args[0]?.value === "cd" && args.length === 2 ? args[1]?.value : null;
    if (!target || target.startsWith("-")) {
      script.clear = false;
      return folders;
    }
    return distinctFolders(
      folders.flatMap((from) => {
        const to = resolve(from, target);
        return isFolder(to) ? [to] : [from, to];
      }),
    );
  }

  function distinctFolders(folders: Folders): Folders {
    const distinct = [...new Set(folders)];
    if (distinct.length > MOST_FOLDERS) script.clear = false;
    return distinct.slice(0, MOST_FOLDERS);
  }

  visit(parse(source), [folder]);
  return script;
}

function isChain(node: SyntaxNode): boolean {
  return node.type === "AndOr" && !node.operators.includes("||");
}

function isUnclear(node: SyntaxNode): boolean {
  // A loop sets its variable, which could be PATH.
  if (node.type === "For") return /[A-Z]|^path$/.test(node.name.text);
  if (node.type === "Assignment") return node.index !== undefined;
  if (node.type === "CommandExpansion" || node.type === "ProcessSubstitution") return node.script === undefined;
  if (node.type !== "ParameterExpansion") return unclearSyntax.test(node.type);
  const operator = node.operation?.operator ?? "-";
  return node.prefix === "!" || node.index !== undefined || !/^(:?[-+]|##?|%%?)$/.test(operator);
}

function filesOf(redirects: readonly Redirection[], folders: Folders): Pick<Part, "reads" | "writes"> {
  const files = { reads: [] as Arg[], writes: [] as Arg[] };
  for (const redirect of redirects) {
    if (redirect.type !== "Redirect" || !redirect.target) continue;
    if (redirect.operator.endsWith("&") && /^(\d+-?|-)$/.test(redirect.target.text)) continue;
    for (const file of expand(redirect.target, folders)) {
      if (noFile.test(file.value ?? "")) continue;
      // Bash opens a connection for these.
      const arg = /^\/dev\/(tcp|udp)\//.test(file.value ?? "") ? { ...file, value: null } : file;
      files[redirect.operator === "<" ? "reads" : "writes"].push(arg);
    }
  }
  return files;
}
