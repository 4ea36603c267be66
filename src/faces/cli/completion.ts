import type { Command } from "commander";
import { commandPath } from "./command.ts";

/** What may be typed after one command. */
interface Level {
  /** Such as `teamwright task add`. */
  path: string;
  /** Subcommands, and the keywords that an argument takes. */
  words: { word: string; about: string }[];
  options: { flag: string; about: string; takesValue: boolean; choices: readonly string[] }[];
}

function levelsOf(command: Command): Level[] {
  const help = command.createHelp();
  const children = help.visibleCommands(command);
  const keywords = command.registeredArguments.flatMap(({ argChoices = [] }) => argChoices);
  const level: Level = {
    path: commandPath(command),
    words: [
      ...children.map((child) => ({ word: child.name(), about: child.summary() || child.description() })),
      ...keywords.map((word) => ({ word, about: "" })),
    ],
    options: help.visibleOptions(command).map(({ long = "", description, required, argChoices = [] }) => ({
      flag: long,
      about: description,
      takesValue: required,
      choices: argChoices,
    })),
  };
  return [level, ...children.filter((child) => command.commands.includes(child)).flatMap(levelsOf)];
}

export function completionScript(program: Command, shell: "bash" | "zsh" | "fish"): string {
  return { bash, zsh, fish }[shell](levelsOf(program));
}

/** For bash and zsh: sets `offers` from the words typed so far and the one being typed. No offers means files. */
function offersFunction(levels: Level[]): string {
  const values = levels.flatMap(({ path, options }) =>
    options.flatMap(({ flag, takesValue, choices }) =>
      takesValue ? [`    "${path} ${flag}") offers="${choices.join(" ")}"; return ;;`] : [],
    ),
  );
  const next = levels.map(({ path, words, options }) => {
    const [plain, flags] = [words.map(({ word }) => word), options.map(({ flag }) => flag)];
    return `    "${path}") offers="${plain.join(" ")}" flags="${flags.join(" ")}" ;;`;
  });
  return `_teamwright_offers() {
  local current="$1" place=teamwright word last flags
  shift
  for word in "$@"; do
    case "$place $word" in
      ${levels.map(({ path }) => `"${path}"`).join("|")}) place="$place $word" ;;
    esac
    last="$word"
  done
  case "$place $last" in
${values.join("\n")}
  esac
  case "$place" in
${next.join("\n")}
  esac
  case "$current" in -*) offers="$flags" ;; esac
}`;
}

function bash(levels: Level[]): string {
  return `${offersFunction(levels)}
_teamwright() {
  local offers current="\${COMP_WORDS[COMP_CWORD]}"
  _teamwright_offers "$current" "\${COMP_WORDS[@]:1:COMP_CWORD-1}"
  COMPREPLY=($(compgen -W "$offers" -- "$current"))
}
complete -o default -F _teamwright teamwright
`;
}

function zsh(levels: Level[]): string {
  return `${offersFunction(levels)}
_teamwright() {
  local offers
  _teamwright_offers "\${words[CURRENT]}" "\${(@)words[2,CURRENT-1]}"
  if [[ -n "$offers" ]]; then compadd -- \${=offers}; else _files; fi
}
compdef _teamwright teamwright
`;
}

function fish(levels: Level[]): string {
  const quoted = (text: string): string => `'${text.replace(/['\\]/g, "\\$&")}'`;
  const lines = levels.flatMap(({ path, words, options }) => {
    const start = `complete -c teamwright -n '__teamwright_at "${path}"'`;
    return [
      ...words.map(({ word, about }) => `${start} -f -a ${word} -d ${quoted(about)}`),
      ...options.map(({ flag, about, takesValue, choices }) => {
        const value = choices.length > 0 ? ` -x -a ${quoted(choices.join(" "))}` : takesValue ? " -r" : "";
        return `${start} -l ${flag.slice(2)}${value} -d ${quoted(about)}`;
      }),
    ];
  });
  return `function __teamwright_at
  set -l place teamwright
  for word in (commandline -opc)[2..-1]
    if contains -- "$place $word" ${levels.map(({ path }) => quoted(path)).join(" ")}
      set place "$place $word"
    end
  end
  test "$place" = $argv[1]
end
${lines.join("\n")}
`;
}
