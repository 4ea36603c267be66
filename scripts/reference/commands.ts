import type { Argument, Command, Option } from "commander";
import { commandPath, USUAL_TEAM } from "../../src/faces/cli/command.ts";
import { makeProgram } from "../../src/faces/cli/program.ts";
import { fillRegions, prose, regionsOf, table } from "./markdown.ts";

/** The help headings of the options that several commands share, each with the name of its section of the page. */
const sharedGroups = new Map([
  ["Settings, over those in teamwright.yaml:", "Settings"],
  ["Where a new team works:", "Place"],
  ["How it runs:", "Runner"],
  ["Fields:", "Fields"],
]);

/** The commands that do something, as opposed to those that only hold others. */
export function leavesOf(command: Command): Command[] {
  const children = command.createHelp().visibleCommands(command);
  return children.length > 0 ? children.filter((child) => child.name() !== "help").flatMap(leavesOf) : [command];
}

function optionsOf({ options }: Command): Option[] {
  return options.filter(({ hidden, long, description }) => !hidden && long !== "--json" && description !== USUAL_TEAM);
}

function placeholder({ argChoices }: Argument | Option, name: string): string {
  return argChoices && argChoices.length <= 4 ? argChoices.join("|") : name.toUpperCase();
}

function optionCells(option: Option): [flags: string, meaning: string] {
  const flags = option.flags
    .replace(/<(.*)>/, (_, name: string) => placeholder(option, name))
    .replace(/\[.*\]/, (name) => name.toUpperCase());
  const choices = (option.argChoices?.length ?? 0) > 4 ? `: \`${option.argChoices?.join("`, `")}\`` : "";
  return [`\`${flags}\``, `${prose(option.description)}${choices}${option.mandatory ? " (required)" : ""}`];
}

function usageOf(command: Command): string {
  const words = command.registeredArguments.map((argument) => {
    const word = placeholder(argument, argument.name());
    return argument.required ? word : `[${word}]`;
  });
  return `\`${[commandPath(command).replace("teamwright ", ""), ...words].join(" ")}\``;
}

/** The options of a shared group that read the same in every command which has that group. */
function sharedOptions(commands: Command[], section: string): Option[] {
  const [first = [], ...others] = commands
    .map((command) =>
      optionsOf(command).filter((option) => sharedGroups.get(option.helpGroupHeading ?? "") === section),
    )
    .filter((options) => options.length > 0);
  return first.filter((option) => others.every((options) => options.some((other) => isSame(option, other))));
}

function isSame(one: Option, other: Option): boolean {
  return one.flags === other.flags && one.description === other.description;
}

function commandRow(command: Command, all: Command[]): string[] {
  const own: string[] = [];
  const links = new Set<string>();
  for (const option of optionsOf(command)) {
    const section = sharedGroups.get(option.helpGroupHeading ?? "");
    if (section && sharedOptions(all, section).some((other) => isSame(option, other)))
      links.add(`[${section}](#${section.toLowerCase()})`);
    else own.push(optionCells(option).join(" "));
  }
  return [
    usageOf(command),
    `${prose(command.description())}.`,
    [...own, [...links].join(", ")].filter(Boolean).join("<br>"),
  ];
}

/** The region that lists a command: the one named after its heading in the help, or else after its parent or that one's. */
function regionFor(command: Command, regions: string[]): string {
  const names = [command.helpGroup(), command.parent?.name(), command.parent?.helpGroup()];
  const found = names.map((name) => name?.replace(/:$/, "")).find((name) => name && regions.includes(name));
  if (found) return found;
  throw new Error(`docs/commands.md has no region for \`${commandPath(command)}\`. Add one named "${names[1]}".`);
}

/** docs/commands.md, with its tables made from the commands' declarations. */
export function commandsPage(page: string): string {
  const all = leavesOf(makeProgram());
  const regions = regionsOf(page);
  return fillRegions(page, (region) => {
    const shared = sharedOptions(all, region);
    if (shared.length > 0) return table(["Option", "Meaning"], shared.map(optionCells));
    const rows = all.filter((one) => regionFor(one, regions) === region).map((one) => commandRow(one, all));
    return table(["Command", "Does", "Options"], rows);
  });
}
