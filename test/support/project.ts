import { spawn } from "node:child_process";
import { once } from "node:events";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { stringify } from "yaml";
import { open } from "../../src/app.ts";
import { waitFor } from "../../src/board/waiting.ts";
import { selfCommand } from "../../src/process/self.ts";
import type { Status } from "../../src/views/status.ts";
import { type ModelRequest, type Script, say, startModel } from "./model.ts";
import { git, makeRepo, scratch, sharedCompileCache } from "./repo.ts";

export interface ProjectOptions {
  files?: Record<string, string>;
  /** Goes into `teamwright.yaml`, over a default that names the built-in agent and the scripted model. */
  config?: Record<string, unknown>;
  script?: Script;
  /** A function gets the scripted model's address. */
  env?: Record<string, string> | ((url: string) => Record<string, string>);
}

export type Project = Awaited<ReturnType<typeof project>>;

/** A repository, a board of its own and a scripted model, with the library and the command line to drive them. */
export async function project({ files = {}, config = {}, script = () => say("Done."), ...more }: ProjectOptions = {}) {
  const model = await startModel(script);
  const local = {
    api: "openai-chat",
    baseUrl: `${model.url}/v1`,
    apiKeyEnv: "LOCAL_KEY",
    price: { input: 3, output: 15 },
  };
  const settings = { agent: "builtin", model: "local/coder", providers: { local }, ...config };
  const repo = makeRepo({ "README.md": "A project.\n", "teamwright.yaml": stringify(settings), ...files });
  const userHome = scratch();
  const env: Record<string, string> = {
    PATH: `${dirname(process.execPath)}:/usr/bin:/bin`,
    HOME: userHome,
    LANG: "C.UTF-8",
    ...sharedCompileCache,
    TEAMWRIGHT_HOME: join(userHome, ".teamwright"),
    LOCAL_KEY: "dummy-key-for-tests",
    ...(typeof more.env === "function" ? more.env(model.url) : more.env),
  };
  const app = await open({ cwd: repo, env });
  const finished = new AbortController();
  const running: Promise<unknown>[] = [];
  onTestFinished(async () => {
    finished.abort();
    await Promise.allSettled(running);
    await app.close();
    await model.close();
  });

  /** Starts the command line. It is interrupted if it outlasts the test. */
  function start(args: string[], options: { cwd?: string; env?: Record<string, string> } = {}) {
    const [node = "", ...entry] = selfCommand();
    const place = { cwd: options.cwd ?? repo, env: { ...env, ...options.env } };
    const child = spawn(node, [...entry, ...args], { ...place, stdio: ["ignore", "pipe", "pipe"] });
    finished.signal.addEventListener("abort", () => child.kill("SIGINT"));
    const ended = Promise.all([once(child, "exit"), text(child.stdout), text(child.stderr)]).then(
      ([[code], stdout, stderr]) => ({ code: code as number | null, stdout, stderr, json: () => JSON.parse(stdout) }),
    );
    running.push(ended);
    return { child, ended };
  }

  /** Runs a team in this process. It is interrupted if it outlasts the test. */
  const run: typeof app.run = (team, options = {}) => {
    const signal = AbortSignal.any([finished.signal, ...(options.signal ? [options.signal] : [])]);
    const status = app.run(team, { ...options, signal });
    running.push(status);
    return status;
  };

  return {
    repo,
    env,
    model,
    app,
    call: app.call,
    start,
    cli: (...args: string[]) => start(args).ended,
    run,
    /** Makes a team called "t", and runs it until it ends or pauses. */
    async runTeam(input: Parameters<typeof app.call<"team.create">>[1]) {
      return run((await app.call("team.create", { name: "t", ...input })).team);
    },
    /** Waits, on the board's own signal, until `found` gives something for the status of the team. */
    async until<T>(found: (status: Status) => T | undefined | false, team = "t") {
      const look = async () => {
        const exists = (await app.call("team.list", {})).some((other) => other.team === team);
        return exists && found(await app.call("team.status", { team }));
      };
      return (await waitFor(app.installation.store, null, finished.signal, look)) as T;
    },
    /** Waits, on the board's own signal, until `look` finds something. */
    when: <T>(look: () => Promise<T | undefined | false>) =>
      waitFor(app.installation.store, null, finished.signal, look) as Promise<T>,
    /** A file on the result branch. */
    landed: (path: string, team = "t") => git(repo, "show", `teamwright/${team}:${path}`),
  };
}

/** A prompt without the fenced parts, which hold other people's text. */
export const withoutQuotes = (text = "") => text.replace(/<(verbatim-\w+)>.*?<\/\1>/gs, "");

/** Who makes a request, and which task it was given last. `role` is `planner` or `reviewer` for those jobs. */
export function about({ text }: ModelRequest) {
  const unquoted = withoutQuotes(text);
  const last = (pattern: RegExp) => [...unquoted.matchAll(pattern)].at(-1)?.[1];
  return {
    member: last(/<you name="([^"]*)"/g),
    role: last(/<you [^>]*role="([^"]*)"/g),
    task: last(/<task id="([^"]*)"/g),
  };
}
