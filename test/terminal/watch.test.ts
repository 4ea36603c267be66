import { describe, expect, test } from "vitest";
import { openAsk } from "../../src/board/asks/asks.ts";
import { getMember, getTeam, settingsOf, updateMember } from "../../src/board/records.ts";
import { drawHeader } from "../../src/faces/terminal/header.ts";
import { plain } from "../../src/model/controls.ts";
import { readDashboard } from "../../src/views/dashboard.ts";
import { call, say, shell, steps, together } from "../support/model.ts";
import { about, project } from "../support/project.ts";
import { eventually, privateTmux, skipTmux } from "../support/tmux.ts";

const never = new Promise<never>(() => {});

describe.skipIf(skipTmux)("the terminal view, in tmux", () => {
  test("a landed task is dropped, and the base brought in, with keys", async () => {
    const { env, repo, ...team } = await project({ config: { permissions: "bypass" } });
    const tasks = [
      { id: "a", title: "A", run: "touch a" },
      { id: "b", title: "B", run: "touch b", after: ["a"] },
    ];
    await team.call("team.create", { name: "t", tasks, standing: true });
    void team.run("t", { stay: true, up: true });
    const view = privateTmux(env, repo).teamwright(["watch"]);
    await view.shows(/b +done/);
    view.press("U");
    await view.shows("has all of main already");
    view.press("End", "D");
    await view.shows(/Drop [ab]\?/);
    view.type("all");
    await view.shows(/b +cancelled/);
  });

  test("a person follows a team and steers it with keys alone", async () => {
    const { env, repo, run, until, model, landed, ...team } = await project({
      config: { permissions: "ask" },
      script(request) {
        const { task, member } = about(request);
        if (member === "scout") {
          const look = together(say("\x1b]2;owned\x07\x1b[2JLooking around."), shell("cat README.md"));
          return request.step === 0 ? look : never;
        }
        if (task === "ask") {
          if (request.text.includes("use tabs")) return steps(request, call("task_block", { reason: "Sure?" }));
          return steps(request, call("task_block", { reason: "Tabs or spaces?" }));
        }
        const made = shell("node -e \"fs.writeFileSync('made', 'yes')\"");
        return steps(request, made, call("task_submit", { summary: "Made." }));
      },
    });
    const tasks = [{ id: "make", title: "Make a file" }];
    await team.call("team.create", { name: "t", tasks, standing: true });
    void run("t", { stay: true, up: true });
    await until(({ asks }) => asks.length > 0);
    await team.call("member.spawn", { name: "scout", prompt: "Look around." });
    const view = privateTmux(env, repo).teamwright(["watch"]);

    await view.shows(/Needs you \(1\)\n.*worker-1 +permission.*\n[\s\S]*scout +working +.*README/);
    expect(view.screen()).toMatch(/\$0\.0\d of \$25\.00/);
    expect(view.styled()).toContain("\x1b[94mworker-1");

    view.press("Tab", "Down", "Enter");
    await view.shows(/scout · working[\s\S]*Looking around\.[\s\S]*A project\.[\s\S]*Needs you \(1\)/);
    expect(view.ask("#{pane_title}")).not.toBe("owned");
    view.press("q", "M");
    view.type("scuot");
    view.type("Hello");
    await view.shows(/Did you mean "scout"\?\n To scuot: Hello/);
    view.press("Escape");
    await view.shows("q quit");

    view.press("a");
    await view.shows("fs.writeFileSync('made', 'yes')");
    view.press("y");
    await view.shows(/make +done/);
    expect(landed("made")).toBe("yes");

    view.press("c");
    await view.shows(/scout +idle/);
    view.press("m");
    view.type("안녕, scout");
    await eventually(() => model.requests.some(({ prompt }) => prompt.includes("안녕, scout"))).toBe(true);
    await view.shows("q quit");
    view.press("x");
    await view.shows("Kill scout?");
    view.press("n");
    await view.shows("q quit");
    const scout = await team.app.installation.store.read((reader) => getMember(reader, "t", "scout"));
    expect([scout.wish, scout.status]).toEqual([null, "working"]);
    view.press("x", "y");
    await view.shows(/scout +stopped/);

    await team.call("task.add", { id: "ask", title: "Choose a style" });
    await view.shows(/question +Tabs or spaces\?/);
    view.press("a", "r");
    view.type("use tabs");
    await view.shows(/question +Sure\?/);

    view.press("q");
    await view.shows(/^exit 0 restored$/);
    expect(view.ask("#{alternate_on} #{cursor_flag} #{wrap_flag}")).toBe("0 1 1");
  });

  test("nothing is approved unseen", async () => {
    const { env, repo, app, call } = await project();
    await call("team.create", { name: "t" });
    const text = `echo \x1b]0;$(rm -rf build)\x07\n${"true\n".repeat(40)}echo last`;
    await app.installation.store.write("t", async (tx) => {
      const team = await getTeam(tx, "t");
      await openAsk(tx, team, { kind: "permission", from: "worker-1", text, rules: ["Bash(echo *)"] });
      await openAsk(tx, team, { kind: "permission", from: "worker-1", text: "npm publish" });
    });
    const decided = () => app.installation.store.read(({ db }) => db.selectFrom("asks").selectAll().execute());
    const view = privateTmux(env, repo).teamwright(["watch"]);

    await view.shows("Needs you (2)");
    view.press("y", "a", "y");
    await view.shows("Scroll to its end first");
    expect(view.screen()).toContain("echo \\u001b]0;$(rm -rf build)\\u0007");
    view.press("End");
    await view.shows(/echo last[\s\S]*Bash\(echo \*\)/);
    expect((await decided()).map(({ status }) => status)).toEqual(["open", "open"]);
    view.press("w");
    await view.shows("Needs you (1)");
    const settings = await app.installation.store.read(async (reader) =>
      settingsOf(reader, await getTeam(reader, "t")),
    );
    expect(settings.allow).toEqual(["Bash(echo *)"]);
    view.press("y", "a", "n");
    view.type("Not from here.");
    await view.shows("Ask 2 is denied.");
    expect(await decided()).toMatchObject([{ status: "approved" }, { status: "denied", response: "Not from here." }]);
  });

  test("5,000 tasks, Hangul and emoji fit any size, with no colour under NO_COLOR", async () => {
    const { env, repo, app, call } = await project();
    const { store, home } = app.installation;
    const title = "한글 제목 🚀 ".repeat(12);
    const tasks = Array.from({ length: 5_000 }, (_, n) => ({ id: `n${n}`, title: `${title}\x1b[31m${n}` }));
    await call("team.create", { name: "t", tasks });
    for (const [name, host] of Object.entries({ 민준: "laptop", ada: "build-2" })) {
      await call("member.spawn", { name });
      await store.write("t", async (tx) => updateMember(tx, await getMember(tx, "t", name), { host }));
    }
    const outage = { provider: "local", reason: "too many requests", tries: 1, until: Date.now() + 3_600_000 };
    await store.write("t", ({ db }) => db.insertInto("outages").values(outage).execute());
    const dashboard = await store.read((reader) => readDashboard(reader, "t", home, 30));
    expect([dashboard.tasks.length, dashboard.counts]).toEqual([30, [["ready", 5_000]]]);
    const view = privateTmux({ ...env, NO_COLOR: "1" }, repo).teamwright(["watch"]);
    const columns = (line: string) => [...line.replace(/[가-힣🚀]/gu, "  ")].length;

    for (const [width, height] of [
      [80, 24],
      [133, 40],
      [41, 14],
    ] as const) {
      view.resize(width, height);
      await eventually(() => {
        const lines = view.screen().split("\n");
        const cut = lines.filter((line) => /^ +n\d/.test(line));
        const reachTheEdge = cut.every((line) => line.endsWith("…") && columns(line) >= width - 1);
        return [lines.length, lines[0]?.startsWith(" t"), cut.length > 0 && reachTheEdge];
      }).toEqual([height, true, true]);
      expect(view.screen()).toMatch(/민준 {2}\w+ +laptop\n +ada {3}\w+ +build-2/);
    }
    view.resize(3, 2);
    view.resize(80, 24);
    await view.shows(/local is paused for \d+m: too many requests[\s\S]*0 of 5000 done · 5000 ready[\s\S]*q quit/);
    expect(view.styled()).not.toMatch(/\[(?:\d+;)*(?:3[0-8]|9[0-7])[;m]/);

    view.press("Tab", "End");
    await view.shows("› n199 ");
    await eventually(() => view.press("Down") + view.screen()).toMatch(/› n2\d\d /);
    view.press("Enter");
    await view.shows(/Status +ready/);

    const pid = view.ask("#{pane_pid}");
    process.kill(-Number(pid), "SIGINT");
    await view.shows(/^exit 130 restored$/);
  });
});

test("the header shows the unmet criteria first, with their evidence, and counts those that do not fit", async () => {
  const p = await project();
  const accept = [..."abcd"].map((text) => ({ text, run: "true" }));
  await p.runTeam({ accept: [...accept, { text: "e", run: "exit 3" }], tasks: [{ title: "A", run: "touch a" }] });
  const { store, home } = p.app.installation;
  const dashboard = await store.read((reader) => readDashboard(reader, "t", home, 10));
  expect(plain(drawHeader(dashboard, 80).join("\n"))).toMatch(/✗ e: .*exited with 3\.\n ✓ a\n ✓ b\n ✓ c\n +and 1 more/);
});
