import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { open } from "../../src/app.ts";
import { openPanes } from "../../src/faces/panes/panes.ts";
import { needProgram } from "../../src/guard/programs.ts";
import type { Pane } from "../../src/model/schemas.ts";
import { quoted } from "../../src/model/text.ts";
import { call, say, steps, together, writeFile } from "../support/model.ts";
import { skipPostgres, startPostgres } from "../support/postgres.ts";
import { about, project } from "../support/project.ts";
import { scratch } from "../support/repo.ts";
import { eventually, privateTmux, skipTmux } from "../support/tmux.ts";
import { programs } from "./support.ts";

const plan = (...tasks: object[]) => ({ "plan.yaml": JSON.stringify({ tasks }) });
const run = ["run", "--plan", "plan.yaml", "--team", "t", "--yes"];

describe.skipIf(skipTmux)("panes in tmux", () => {
  test("each member's pane follows it and takes mail, and success removes those panes alone", async () => {
    const go = Promise.withResolvers<void>();
    const { env, repo, until, ...team } = await project({
      files: plan({ id: "a", title: "A" }, { id: "b", title: "B" }),
      env: { TEAMWRIGHT_HOME: join(scratch(), "it's #{host} $(here)") },
      async script(request) {
        const { task } = about(request);
        if (!request.tools.includes("task_submit")) return say("Done.");
        if (request.step > 0) await go.promise;
        const write = together(say(`Writing ${task}.`), writeFile(`${task}.txt`, "x"));
        return steps(request, write, call("task_submit", { summary: "Written." }));
      },
    });
    const server = privateTmux(env, repo);
    const main = server.teamwright(run, { width: 200, height: 60 });
    server.tmux("split-window", "-d", "-v", "-l", "10", "-t", main.id, "cat");
    const layout = () => server.panes("#{pane_id} #{pane_width}x#{pane_height} #{pane_active}");
    const users = ["%0 200x49 1", "%1 200x10 0"];

    const tasks = await until(({ tasks }) => tasks.every((task) => task.pane) && tasks);
    const [a, b] = tasks.map(({ pane }) => pane) as [Pane, Pane];
    const owner = tasks[0]?.owner;
    expect(a).toMatchObject({ backend: "tmux", session: "0", window: "@0", attach: "tmux attach -t 0" });
    expect(layout()).toEqual(["%0 99x49 1", expect.stringContaining("100x24"), expect.any(String), users[1]]);
    const pane = server.pane(a.pane);
    await pane.shows(new RegExp(`^ ${owner} · working · a[^]*Writing a\\.`));
    expect(pane.ask("#{pane_title}")).toBe(`${owner}@t`);
    expect(pane.styled().split("\n")[0]).toMatch(/\[(94|32)m/);
    await main.shows(/2 running/);

    pane.type("Mind the tests");
    await pane.shows(`Sent to ${owner}.`);
    expect(await team.call("mail.list", { from: "user" })).toMatchObject([{ text: "Mind the tests", task: "a" }]);
    server.tmux("kill-pane", "-t", b.pane);
    go.resolve();

    await main.shows("exit 0 restored");
    expect(layout()).toEqual(users);
    expect(readFileSync(a.log, "utf8")).toMatch(/Writing a\.[\s\S]*task_submit/);
    expect(readFileSync(b.log, "utf8")).toContain("Writing b.");
    expect(readdirSync(dirname(a.log)).filter((name) => !name.endsWith(".log"))).toEqual([]);
  });

  test("a failed run's panes stay, until the team is run again", async () => {
    const { env, repo, start, call } = await project({
      files: plan({ id: "a", title: "A", run: "echo it broke; exit 1", attempts: 1 }),
    });
    const server = privateTmux(env, repo);
    const { code, stderr, json } = await start([...run, "--backend", "tmux", "--json"], server).ended;
    const { pane } = json().tasks[0];
    expect([code, pane.attach]).toEqual([1, "tmux attach -t teamwright-t"]);
    expect(stderr).toContain(pane.attach);
    await server.pane(pane.pane).shows(/│ it broke/);
    expect(server.tmux("show-environment", "-g")).not.toContain("TEAMWRIGHT");

    await call("task.cancel", { id: "a" });
    await call("task.add", { id: "b", title: "B", run: "true" });
    await start(["resume", "--backend", "tmux"], server).ended;
    expect((await call("task.show", { id: "b" })).pane).toMatchObject({ session: "teamwright-t" });
    expect(server.panes()).toEqual([]);
  });

  test.for([
    { keys: ["C-c"], says: /interrupted/ },
    { keys: ["C-c", "C-c"], says: /left at once/ },
  ])("$keys removes the panes and restores the terminal", async ({ keys, says }) => {
    const { env, repo, until } = await project({
      files: plan({ id: "a", title: "A", run: "trap '' TERM; echo started; sleep 600" }),
    });
    const server = privateTmux(env, repo);
    const main = server.teamwright(run);
    const pane = await until(({ tasks }) => tasks[0]?.pane ?? false);
    // At 80 columns there is no room beside the view.
    expect(pane.window).not.toBe(main.ask("#{window_id}"));
    await server.pane(pane.pane).shows(/│ started/);
    await main.shows("q hide");

    main.press(...keys);
    await main.shows("exit 130 restored");
    expect(server.tmux("capture-pane", "-p", "-S", "-", "-t", main.id)).toMatch(says);
    expect([server.panes(), main.ask("#{alternate_on}")]).toEqual([[main.id], "0"]);
  });

  test("closing the run's own terminal saves the work, and removes the panes", async () => {
    const { env, repo, until } = await project({
      files: plan({ id: "a", title: "A", run: "echo half > half.txt; echo started; sleep 600" }),
    });
    const server = privateTmux(env, repo);
    const own = server.session("cat");
    const main = server.teamwright(run);
    const pane = await until(({ tasks }) => tasks[0]?.pane ?? false);
    await server.pane(pane.pane).shows(/│ started/);
    await main.shows("q hide");

    server.tmux("kill-pane", "-t", main.id);
    const { tasks } = await until((status) => status.runners.length === 0 && status);
    expect(tasks).toMatchObject([{ status: "interrupted", branch: expect.any(String) }]);
    await eventually(server.panes).toEqual([own.id]);
  });

  test("set-up that fails half-way leaves no pane, and the team goes on", async () => {
    const { env, repo, start, call } = await project({
      files: plan({ id: "a", title: "A", run: "true" }, { id: "b", title: "B", run: "true" }),
    });
    const server = privateTmux(env, repo);
    const own = server.session("cat");
    // The first pane opens. The second is made, and then cannot be named.
    const tmux = `case "$*" in *select-pane*worker-2*) echo "out of memory" >&2; exit 1;; esac
      exec ${quoted(needProgram("tmux"))} "$@"`;
    const PATH = `${programs({ tmux })}:${env.PATH}`;

    const { code } = await start([...run, "--backend", "tmux"], { env: { ...server.env, PATH } }).ended;
    expect([code, server.panes()]).toEqual([0, [own.id]]);
    const warning = { type: "notice", text: "the team goes on without panes. tmux: out of memory." };
    expect(await call("event.list", {})).toContainEqual(expect.objectContaining(warning));
  });

  test("members spill into another window, and an id that has become the user's is not closed", async () => {
    const { env, repo, call } = await project();
    const server = privateTmux(env, repo);
    const app = await open({ cwd: repo, env: server.env });
    await call("team.create", { name: "팀.1" });
    for (const name of ["a", "b", "c", "d"]) await call("member.spawn", { name });
    const panes = await openPanes(app, "팀.1", "tmux");
    await call("member.spawn", { name: "민준" });

    const inWindow = (window: number, names: string[]) => names.map((name) => `teamwright-팀_1 ${window} ${name}@팀.1`);
    await eventually(() => server.panes("#{session_name} #{window_index} #{pane_title}").sort()).toEqual([
      ...inWindow(0, ["a", "b", "c", "d"]),
      ...inWindow(1, ["민준"]),
    ]);
    // tmux 3.7 refuses a window's name with a dot.
    expect(new Set(server.panes("#{window_name}"))).toEqual(new Set(["팀_1"]));
    await panes.close("keep");
    server.tmux("kill-server");
    await eventually(server.panes).toEqual([]);
    const own = server.session("cat");
    expect((await call("member.list", {}))[0]?.pane?.pane).toBe(own.id);
    await (await openPanes(app, "팀.1", "tmux")).close("remove");
    await app.close();
    expect(server.panes()).toEqual([own.id]);
  });

  test.skipIf(skipPostgres)(
    "a pane finds a board in PostgreSQL, whose password is on no command line",
    async (context) => {
      const postgres = await startPostgres();
      context.onTestFinished(() => postgres.stop());
      const { env, repo, call } = await project({ env: { TEAMWRIGHT_DB: postgres.url } });
      const server = privateTmux({ ...env, TEAMWRIGHT_DB: "" }, repo);
      server.session("cat");
      const app = await open({ cwd: repo, env: { ...server.env, ...env } });
      await call("team.create", { name: "t", worktree: "off" });
      await call("member.spawn", { name: "ada" });
      const panes = await openPanes(app, "t", "tmux");

      const pane = server.pane("%1");
      await pane.shows("mail to ada");
      const command = execFileSync("ps", ["-ww", "-o", "args=", "-p", pane.ask("#{pane_pid}")], { encoding: "utf8" });
      expect(command).toContain("pane ada --team t");
      const seen = [command, pane.ask("#{pane_start_command}"), server.tmux("show-environment", "-t", pane.id)];
      expect(seen.join()).not.toContain(new URL(postgres.url).password);
      expect(readdirSync(join(app.installation.home, "teams/t/panes"))).toEqual(["ada.log"]);
      await panes.close("remove");
      await app.close();
    },
  );
});
