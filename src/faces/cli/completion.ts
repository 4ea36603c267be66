import { type Command, Help } from "commander";
import { commandPath } from "./command.ts";

const help = new Help();

/** A command, and all below it that the help lists. */
function withSubcommands(command: Command): Command[] {
  const listed = help.visibleCommands(command).filter((child) => command.commands.includes(child));
  return [command, ...listed.flatMap(withSubcommands)];
}

/** What may be typed after a command, beside options: its subcommands, and the keywords that an argument takes. */
function wordsAfter(command: Command): { word: string; about: string }[] {
  return [
    ...help
      .visibleCommands(command)
      .map((child) => ({ word: child.name(), about: child.summary() || child.description() })),
    ...command.registeredArguments.flatMap(({ argChoices = [] }) => argChoices.map((word) => ({ word, about: "" }))),
  ];
}

export function completionScript(program: Command, shell: "bash" | "zsh" | "fish"): string {
  return { bash, zsh, fish }[shell](withSubcommands(program));
}

/** For bash and zsh: sets `offers` from the words typed so far and the one being typed. No offers means files. */
function offersFunction(commands: Command[]): string {
  const values = commands.flatMap((command) =>
    help
      .visibleOptions(command)
      .filter(({ required }) => required)
      .map(
        ({ long, argChoices = [] }) =>
          `    "${commandPath(command)} ${long}") offers="${argChoices.join(" ")}"; return ;;`,
      ),
  );
  const next = commands.map((command) => {
    const words = wordsAfter(command).map(({ word }) => word);
    const flags = help.visibleOptions(command).map(({ long }) => long);
    return `    "${commandPath(command)}") offers="${words.join(" ")}" flags="${flags.join(" ")}" ;;`;
  });
  return `_teamwright_offers() {
  local current="$1" place=teamwright word last flags
  shift
  for word in "$@"; do
    case "$place $word" in
      ${commands.map((command) => `"${commandPath(command)}"`).join("|")}) place="$place $word" ;;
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

function bash(commands: Command[]): string {
  return `${offersFunction(commands)}
_teamwright() {
  local offers current="\${COMP_WORDS[COMP_CWORD]}"
  _teamwright_offers "$current" "\${COMP_WORDS[@]:1:COMP_CWORD-1}"
  COMPREPLY=($(compgen -W "$offers" -- "$current"))
}
complete -o default -F _teamwright teamwright
`;
}

function zsh(commands: Command[]): string {
  return `${offersFunction(commands)}
_teamwright() {
  local offers
  _teamwright_offers "\${words[CURRENT]}" "\${(@)words[2,CURRENT-1]}"
  if [[ -n "$offers" ]]; then compadd -- \${=offers}; else _files; fi
}
compdef _teamwright teamwright
`;
}

function fish(commands: Command[]): string {
  const quoted = (text: string): string => `'${text.replace(/['\\]/g, "\\$&")}'`;
  const lines = commands.flatMap((command) => {
    const start = `complete -c teamwright -n '__teamwright_at "${commandPath(command)}"'`;
    return [
      ...wordsAfter(command).map(({ word, about }) => `${start} -f -a ${word} -d ${quoted(about)}`),
      ...help.visibleOptions(command).map(({ long = "", description, required, argChoices }) => {
        const value = argChoices ? ` -x -a ${quoted(argChoices.join(" "))}` : required ? " -r" : "";
        return `${start} -l ${long.slice(2)}${value} -d ${quoted(description)}`;
      }),
    ];
  });
  return `function __teamwright_at
  set -l place teamwright
  for word in (commandline -opc)[2..-1]
    if contains -- "$place $word" ${commands.map(commandPath).map(quoted).join(" ")}
      set place "$place $word"
    end
  end
  test "$place" = $argv[1]
end
${lines.join("\n")}
`;
}
