import { execFile } from "node:child_process";
import { globSync, mkdirSync, realpathSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { needProgram } from "../../src/guard/programs.ts";
import { selfCommand } from "../../src/process/self.ts";
import { say, startModel } from "../support/model.ts";
import { type ProgramName, programEnv } from "../support/programs.ts";
import { makeRepo, scratch, sharedCompileCache } from "../support/repo.ts";

const modules = join(import.meta.dirname, "..", "programs", "node_modules");

function pathOf(program: string): string {
  if (program === "node") return process.execPath;
  // The adapter for Claude Code brings the program itself along.
  const pattern = program === "claude" ? "@anthropic-ai/claude-agent-sdk-*/claude" : `.bin/${program}`;
  const [found] = globSync(pattern, { cwd: modules });
  return found ? realpathSync(join(modules, found)) : needProgram(program);
}

/** A user's machine whose PATH holds Node, git and `programs` alone, and on which `logins` reach a scripted model. */
export async function machine({
  files = {} as Record<string, string>,
  programs = [] as string[],
  logins = [] as ProgramName[],
} = {}) {
  const model = await startModel(() => say("Done."));
  onTestFinished(() => model.close());
  const [home, repo] = [scratch(), makeRepo(files)];
  const bin = join(home, "bin");
  mkdirSync(bin);
  for (const name of ["node", "git", "sh", ...programs]) symlinkSync(pathOf(name), join(bin, name));
  const env: Record<string, string> = { ...programEnv(home, model.url, logins), ...sharedCompileCache, PATH: bin };

  function exec([program = "", ...args]: string[], more: Record<string, string> = {}, cwd = repo) {
    return new Promise<{ code: number | null; stdout: string; stderr: string }>((resolve) => {
      const child = execFile(program, args, { cwd, env: { ...env, ...more } }, (_, stdout, stderr) =>
        resolve({ code: child.exitCode, stdout, stderr }),
      );
      child.stdin?.end();
    });
  }
  const cli = (args: string[], more?: Record<string, string>, cwd?: string) =>
    exec([...selfCommand(), ...args], more, cwd);
  return { home, repo, bin, env, model, exec, cli };
}
