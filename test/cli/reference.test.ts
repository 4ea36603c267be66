import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { leavesOf } from "../../scripts/reference/commands.ts";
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
