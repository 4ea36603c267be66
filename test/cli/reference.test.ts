import { execFileSync } from "node:child_process";
import { Command } from "commander";
import { expect, onTestFinished, test, vi } from "vitest";
import { leavesOf } from "../../scripts/reference/commands.ts";
import { loadAction } from "../../src/actions/index.ts";
import { commandPath } from "../../src/faces/cli/command.ts";
import { completionScript } from "../../src/faces/cli/completion.ts";
import { makeProgram } from "../../src/faces/cli/program.ts";

test("every command takes --json", () => {
  for (const command of leavesOf(makeProgram()))
    expect(
      command.options.map(({ long }) => long),
      commandPath(command),
    ).toContain("--json");
});

test("each argument and option of a command that only calls an action is a field of that action", async () => {
  const declared = vi.spyOn(Command.prototype, "action");
  onTestFinished(() => declared.mockRestore());
  makeProgram();
  const callers = declared.mock.calls.flatMap(([{ action }], n) =>
    action ? [[action, declared.mock.contexts[n]]] : [],
  );
  expect(callers.length).toBeGreaterThan(30);
  for (const [action, command] of callers) {
    const typed = [
      ...command.registeredArguments.map((argument) => argument.name()),
      ...command.options.map((option) => option.attributeName()),
    ];
    const fields = ["json", ...Object.keys((await loadAction(action)).input.shape)];
    expect(fields, commandPath(command)).toEqual(expect.arrayContaining(typed));
  }
});

test("bash completes commands, options and keywords, and nothing hidden", () => {
  const script = completionScript(makeProgram(), "bash");
  const complete = (...words: string[]) => {
    const ask = `COMP_WORDS=(teamwright "$@"); COMP_CWORD=$#; _teamwright; echo "\${COMPREPLY[*]}"`;
    return execFileSync("bash", ["-c", `${script}\n${ask}`, "bash", ...words], { encoding: "utf8" }).trim();
  };
  expect(complete("p")).toBe("plan pr profile");
  expect(complete("task", "cl")).toBe("claim");
  expect(complete("task", "add", "A title", "--tr")).toBe("--triage");
  expect(complete("run", "--backend", "")).toBe("auto native tmux iterm2");
  expect(complete("member", "mode", "ada", "b")).toBe("bypass");
  expect(complete("run", "--plan", "")).toBe("");
  expect(complete("resume", "--st")).toBe("");
});
