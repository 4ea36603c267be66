// Finds the commands in the text of a command line, a shell script, a Makefile or a program. People wrote these texts
// and hid nothing in them, so the reading is by patterns. The guard, which reads agents' commands, has a real parser.

/** Words that may stand before a command's program. */
const wrappers =
  /^(\w+=.*|-.*|\d+[smh]?|[!{]|if|elif|then|else|do|while|until|env|cross-env|exec|time|timeout|nice|npx|uv|poetry|run)$/s;

/** A substitution such as `$(dirname "$0")`, by which a script finds its own folder or the repository's root. */
const ownFolder = /\$\((?:dirname|cd|pwd|realpath|readlink|git rev-parse)(?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)/g;

/** The words of each command in a line, from its program on. `(` and `)` stand alone, around the commands of a subshell. */
export function simpleCommands(line: string): string[][] {
  const commands: string[][] = [[]];
  let inBackticks = false;
  for (const [token] of line.matchAll(/[;&|()`\n]|(?:"[^"]*"|'[^']*'|[^\s;&|()`"'])+/g)) {
    const words = commands.at(-1) ?? [];
    if (token === "`") inBackticks = !inBackticks;
    if (token === "`") commands.push([inBackticks ? "(" : ")"], []);
    else if (/^[()]$/.test(token)) commands.push([token], []);
    else if (/^[;&|\n]$/.test(token)) commands.push([]);
    else if (words.length > 0 || !wrappers.test(token)) words.push(token.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"));
  }
  return commands.filter((words) => words.length > 0);
}

/** The commands of a shell script. A script that it keeps in a variable or loops over counts as one that it runs. */
export function shellCommands(script: string): string[][] {
  const code = script
    .replace(/\\\r?\n/g, " ")
    .replace(/(^|\s)#.*/g, "$1")
    .replace(ownFolder, "$FOLDER");
  const substituted = [...code.matchAll(/\$\(([^()\n]*)\)/g)].map(([, line = ""]) => `(${line})`);
  const commands = [...code.split("\n"), ...substituted].flatMap(simpleCommands);
  const assigned = [...code.matchAll(/\b\w+=["']?([^\s"';]+)/g)].map(([, value = ""]) => value);
  const looped = commands.flatMap(([program, ...words]) => (program === "for" ? words : []));
  const named = [...assigned, ...looped].filter((word) => /\.(ba|z)?sh$/.test(word));
  return [...commands, ...named.map((word) => ["sh", word])];
}

/** The commands that a program in another language starts, as far as its string literals show them. */
export function spawnedCommands(source: string): string[][] {
  const calls = /(?:\b(?:exec|spawn|fork|system|popen|check_call|check_output)\w*|subprocess\.\w+)\(([^)]*)/gi;
  return [...source.matchAll(calls)].flatMap(([, args = ""]) => {
    const literals = [...args.matchAll(/(["'`])(.*?)\1|\bprocess\.execPath|\bsys\.executable/g)];
    return simpleCommands(`(${literals.map(([, , text = "node"]) => text).join(" ")})`);
  });
}

/** The commands that a Makefile or a justfile runs for `targets` or, if it has none of them, for its first target. */
export function recipeCommands(recipes: string, targets: string[]): string[][] {
  const text = recipes.replace(/\\\r?\n/g, " ");
  const assignments = text.matchAll(/^(?:export )?(\w+)[ \t]*[:?]?=[ \t]*(.*)/gm);
  const variables = new Map([["MAKE", "make"], ...[...assignments].map(([, name, value]) => [name, value] as const)]);
  const expanded = text.replace(/\$[({](\w+)[)}]/g, (_, name) => variables.get(name) ?? "$VARIABLE");
  const rules = [...expanded.matchAll(/^([^\s#:=][^\n:=]*):(?!=)(.*)((?:\r?\n(?:[ \t#].*)?$)*)/gm)].map(
    ([, names = "", needs = "", body = ""]) => ({ names: names.split(/\s+/), needs: needs.split(/\s+/), body }),
  );
  const asked = targets.filter((target) => rules.some(({ names }) => names.includes(target)));
  const first = rules.find(({ names }) => !names[0]?.startsWith("."))?.names ?? [];
  const reached = new Set(asked.length > 0 ? asked : first);
  const bodies: string[] = [];
  for (const target of reached) {
    for (const { needs, body } of rules.filter(({ names }) => target && names.includes(target))) {
      const lines = body.replace(/^\s+[@+-]*/gm, "\n").split("\n");
      // Each line has a shell of its own, unless the file says otherwise.
      const isOneShell = /^\.ONESHELL:/m.test(text) || /^\s+#!/.test(body);
      bodies.push(...(isOneShell ? [lines.join("\n")] : lines).map((commands) => `(\n${commands}\n)`));
      for (const need of needs) reached.add(need);
    }
  }
  const included = [...expanded.matchAll(/^-?include[ \t]+(.+)/gm)].flatMap(([, files = ""]) => files.split(/\s+/));
  const inIncluded = included.filter(Boolean).map((file) => ["make", "-f", file, ...reached]);
  return [...shellCommands(bodies.join("\n")), ...inIncluded];
}
