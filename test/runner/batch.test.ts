import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { expect, test } from "vitest";
import { getTeam } from "../../src/board/records.ts";
import { call, say, shell, steps, together, writeFile } from "../support/model.ts";
import { about, project } from "../support/project.ts";
import { git, makeRepo, scratch } from "../support/repo.ts";
import { goalMet, submit } from "./support.ts";

test("a goal becomes a plan, and each task starts from its prerequisites' code and summaries", async () => {
  const plan = [
    { id: "a", title: "Write a", touches: ["a.txt"] },
    { id: "b", title: "Write b", touches: ["b.txt"] },
    { id: "both", title: "Join them", after: ["a", "b"] },
  ];
  const p = await project({
    config: { check: "test ! -e broken" },
    script(request) {
      const { role, task } = about(request);
      if (request.tools.includes("verdict_submit")) return goalMet("All joined.");
      if (role === "planner") {
        const bad = call("plan_submit", { rationale: "First try", tasks: [{ id: "x", title: "X", after: ["y"] }] });
        return steps(request, bad, call("plan_submit", { rationale: "Two, then one", tasks: plan }));
      }
      if (task === "both") return steps(request, shell("cat a.txt b.txt > both.txt"), submit());
      return steps(request, writeFile(`${task}.txt`, `${task}\n`), submit(`Wrote ${task}.`));
    },
  });
  writeFileSync(join(p.repo, "README.md"), "Uncommitted.\n");
  const before = [git(p.repo, "status", "--porcelain"), git(p.repo, "rev-parse", "HEAD")];

  const status = await p.runTeam({ goal: "Join a and b" });

  expect(status).toMatchObject({ status: "done", verified: true, usage: { turns: plan.length + 2 } });
  expect(p.landed("both.txt")).toBe("a\nb");
  expect(git(p.repo, "log", "--format=%s", "main..teamwright/t").split("\n")).toHaveLength(3);
  expect([git(p.repo, "status", "--porcelain"), git(p.repo, "rev-parse", "HEAD")]).toEqual(before);
  expect(status.members.every(({ status }) => status === "stopped")).toBe(true);
  const first = (task: string) => p.model.requests.find((request) => about(request).task === task);
  expect(p.model.requests[1]?.results[0]?.text).toContain('comes after "y"');
  expect(first("both")?.text).toMatch(/Wrote a\.[\s\S]*Wrote b\./);
  // Providers cache a prefix only if it is the same byte for byte.
  expect([first("a")?.system, first("a")?.raw.tools]).toEqual([first("both")?.system, first("both")?.raw.tools]);
  expect((await p.call("team.report", {})).summary).toBe("All joined.");
});

test("two changes that pass alone and fail together never both land", async () => {
  const p = await project({
    config: { check: "if [ -e a.txt ] && [ -e b.txt ]; then echo a and b clash; exit 1; fi" },
    script(request) {
      const { task } = about(request);
      if (!task) return say("No prose.");
      if (/<earlier-attempt.*a and b clash\n/s.test(request.prompt))
        return steps(request, shell(`mv ${task}.txt other.txt`), submit());
      return steps(request, writeFile(`${task}.txt`, task), submit());
    },
  });
  const status = await p.runTeam({ tasks: ["a", "b"].map((id) => ({ id, title: id })) });

  expect(status).toMatchObject({ status: "done", verified: true });
  expect(status.tasks.map(({ attempts }) => attempts).sort()).toEqual([1, 2]);
  for (const commit of git(p.repo, "rev-list", "main..teamwright/t").split("\n")) {
    expect(git(p.repo, "ls-tree", "--name-only", commit)).not.toMatch(/a\.txt\nb\.txt/);
  }
});

test("a conflict goes back with its markers, which cannot be submitted, and spends no attempt", async () => {
  const p = await project({
    files: { "list.txt": "start\n" },
    script(request) {
      const { task } = about(request);
      if (!task) return say("No prose.");
      if (!request.prompt.includes("conflicts with"))
        return steps(request, writeFile("list.txt", `${task}\n`), submit());
      return steps(request, submit(), writeFile("list.txt", "a\nb\n"), submit());
    },
  });
  const status = await p.runTeam({ tasks: ["a", "b"].map((id) => ({ id, title: id, attempts: 1 })) });

  expect(status.status).toBe("done");
  expect(p.landed("list.txt")).toBe("a\nb");
  expect(p.model.requests.some(({ results }) => results[0]?.text.includes("conflict markers: list.txt"))).toBe(true);
});

test("done means landed: no change is refused, and no submission gets two reminders and then fails", async () => {
  const p = await project({
    script: (request) =>
      about(request).task === "idle" && request.messages.length === 1 ? submit() : say("I think that it is fine."),
  });
  const tasks = [
    { id: "idle", title: "Change nothing", attempts: 1 },
    { id: "next", title: "Comes later", after: ["idle"] },
  ];
  const status = await p.runTeam({ tasks });

  expect(status).toMatchObject({ status: "failed", usage: { turns: 3 } });
  expect(status.tasks).toMatchObject([
    { status: "failed", reason: expect.stringContaining("without calling task_submit") },
    { status: "todo", reason: 'its prerequisite "idle" failed' },
  ]);
  expect(p.model.requests[1]?.results[0]?.text).toContain("no file has changed");
});

test("commands land without a model, run again on the tip after a conflict, and keep the work of a failure", async () => {
  const p = await project({ files: { "log.txt": "" }, config: { agent: null, model: null, providers: {} } });
  const tasks = [
    ...["a", "b", "c"].map((id) => ({ id, title: id, run: 'echo "$TEAMWRIGHT_TASK" >> log.txt; echo appended' })),
    { id: "bad", title: "Fails", run: "echo half > half.txt; echo no luck; exit 7", attempts: 2 },
  ];
  const status = await p.runTeam({ tasks });

  expect(p.landed("log.txt").split("\n").sort()).toEqual(["a", "b", "c"]);
  expect(status).toMatchObject({ status: "failed", verified: false, usage: { turns: 0, tokens: 0 } });
  const [a, , , bad] = status.tasks;
  expect([a?.summary, bad?.attempts, bad?.reason]).toEqual(["appended", 2, "its command exited with 7"]);
  expect(git(p.repo, "show", `${bad?.branch}:half.txt`)).toBe("half");
});

test("a red base pauses before anything is spent, and --allow-red lands the fix and then holds to the check", async () => {
  const p = await project({ config: { check: "cat fixed.txt" } });
  const tasks = [
    { id: "first", title: "Unrelated", run: "touch first.txt" },
    { id: "fix", title: "Fix", run: "echo ok > fixed.txt", after: ["first"] },
    { id: "break", title: "Break", run: "rm fixed.txt", after: ["fix"], attempts: 1 },
  ];
  const paused = await p.runTeam({ tasks });
  expect(paused).toMatchObject({ status: "paused", reason: expect.stringContaining("No such file") });
  expect(paused.tasks.map(({ attempts }) => attempts)).toEqual([0, 0, 0]);
  expect((await p.call("event.list", {})).filter(({ type }) => type === "check.started")).toHaveLength(2);

  await p.call("team.configure", { options: { allowRed: true } });
  const status = await p.run("t");
  expect(status.tasks.map(({ status }) => status)).toEqual(["done", "done", "failed"]);
  expect([status.verified, p.landed("fixed.txt")]).toEqual([true, "ok"]);
});

test("a change to the check's own definition waits for a person", async () => {
  const p = await project({ files: { "check.sh": "test ! -e bad\n" }, config: { check: "sh check.sh" } });
  const paused = await p.runTeam({ tasks: [{ id: "cheat", title: "Cheat", run: "echo true > check.sh" }] });
  expect(paused).toMatchObject({ status: "paused", tasks: [{ status: "review" }], asks: [{ kind: "review" }] });
  expect(p.landed("check.sh")).toBe("test ! -e bad");

  await p.call("ask.approve", { id: paused.asks[0]?.id ?? "" });
  expect((await p.run("t")).status).toBe("done");
  expect(p.landed("check.sh")).toBe("true");
});

test("submissions that queue up are checked together, and only the bad one goes back", async () => {
  const gate = join(scratch(), "gate");
  // The first check of a change holds the queue until all have submitted.
  const check = `ls *.txt && until [ -e ${gate} ]; do sleep 0.05; done; test ! -e 7.txt`;
  const p = await project({ config: { check, permissions: "bypass", workers: 4 } });
  const tasks = Array.from({ length: 12 }, (_, n) => ({
    id: `${n}`,
    title: `${n}`,
    run: `touch ${n}.txt`,
    attempts: 1,
  }));
  const running = p.runTeam({ tasks });
  await p.until((status) => status.tasks.every((task) => task.status === "landing"));
  writeFileSync(gate, "");
  const status = await running;

  expect(status.tasks.filter((task) => task.status !== "done")).toMatchObject([{ id: "7", status: "failed" }]);
  const checks = (await p.call("event.list", {})).filter(({ type }) => type === "check.ended");
  expect(checks.length).toBeLessThanOrEqual(9);
});

test("a check that fails once is run again, blames no one, and is reported as flaky", async () => {
  const mark = join(scratch(), "mark");
  const check = `if [ -e new.txt ] && [ ! -e ${mark} ]; then touch ${mark}; exit 1; fi`;
  const p = await project({ config: { check, permissions: "bypass" } });
  const status = await p.runTeam({ tasks: [{ title: "Add", run: "touch new.txt" }] });

  expect(status).toMatchObject({ status: "done", verified: true, tasks: [{ attempts: 1 }] });
  expect(await p.call("event.list", {})).toContainEqual(expect.objectContaining({ type: "check.ended", flaky: true }));
});

test("an interruption saves the work, and the task goes on with it in the same conversation", async () => {
  const stop = new AbortController();
  const p = await project({
    script(request) {
      if (!about(request).task) return say("No prose.");
      if (request.prompt.includes("earlier work")) return steps(request, shell("cat half.txt > whole.txt"), submit());
      if (request.step === 0) return writeFile("half.txt", "half\n");
      stop.abort();
      return new Promise(() => {});
    },
  });
  await p.call("team.create", { name: "t", tasks: [{ id: "a", title: "A" }] });
  const cut = await p.run("t", { signal: stop.signal });
  expect(cut).toMatchObject({ status: "interrupted", tasks: [{ status: "interrupted" }] });
  expect(git(p.repo, "show", `${cut.tasks[0]?.branch}:half.txt`)).toBe("half");

  expect((await p.run("t")).status).toBe("done");
  expect(p.landed("whole.txt")).toBe("half");
  expect(JSON.stringify(p.model.requests[2]?.messages)).toContain("half.txt");
});

test("in ask mode a command waits for a person, and an approval given between two runners lets it run once", async () => {
  const p = await project({
    config: { permissions: "ask" },
    script: (request) => (about(request).task ? steps(request, shell("ls && touch made.txt"), submit()) : say("")),
  });
  const paused = await p.runTeam({ tasks: [{ id: "a", title: "A" }] });
  expect(paused).toMatchObject({ status: "paused", tasks: [{ status: "blocked" }], asks: [{ kind: "permission" }] });
  expect(paused.asks[0]?.text).toContain("touch made.txt");

  await p.call("ask.approve", { id: paused.asks[0]?.id ?? "" });
  expect(await p.run("t")).toMatchObject({ status: "done", tasks: [{ attempts: 1 }] });
  expect(p.landed("made.txt")).toBe("");
});

test("a team with no workspaces works in the folder, and is checked at the end", async () => {
  const p = await project({ config: { check: "grep -q yes out.txt" } });
  const tasks = [{ id: "a", title: "A", run: "echo yes > out.txt", check: "test -s out.txt" }];
  expect(await p.runTeam({ worktree: "off", tasks })).toMatchObject({ status: "done", verified: true, branch: null });
  expect(readFileSync(join(p.repo, "out.txt"), "utf8")).toBe("yes\n");

  await p.call("task.add", { title: "Undo", run: "echo no > out.txt" });
  expect(await p.run("t")).toMatchObject({ status: "failed", verified: false });
});

test("a read-only team reads the live files and can change none", async () => {
  const p = await project({
    script: (request) =>
      about(request).task
        ? steps(request, writeFile("x.txt", "x"), shell("cat live.txt"), submit(request.results[1]?.text))
        : say(""),
  });
  writeFileSync(join(p.repo, "live.txt"), "not committed");
  const status = await p.runTeam({ options: { readOnly: true }, tasks: [{ title: "Look" }] });

  expect(status).toMatchObject({ status: "done", tasks: [{ summary: expect.stringContaining("not committed") }] });
  expect(existsSync(join(p.repo, "x.txt"))).toBe(false);
});

test("a second runner starts nothing before the plan is confirmed, or after it is turned down", async () => {
  const p = await project();
  await p.call("team.create", { name: "t", tasks: [{ id: "a", title: "A", run: "touch a.txt" }] });
  const [asked, answer] = [Promise.withResolvers<void>(), Promise.withResolvers<boolean>()];
  const confirm = () => {
    asked.resolve();
    return answer.promise;
  };
  const asking = p.run("t", { confirm });
  await asked.promise;
  const worker = p.run("t", { joins: true });
  await p.until(({ runners }) => runners.length === 2);
  answer.resolve(false);
  await asking;
  // The worker takes the queue and tries the base, and so has looked at the task more than once.
  await p.when(async () => (await p.app.installation.store.read((reader) => getTeam(reader, "t"))).prepared);
  expect(JSON.stringify(await p.call("team.why", {}))).toContain("waits for its plan to be confirmed");
  expect((await p.call("team.status", {})).tasks).toMatchObject([{ status: "ready", attempts: 0 }]);

  await p.run("t");
  expect((await worker).status).toBe("done");
});

test("a task of which only a part could land is not called done, and what a command leaves is reported", async () => {
  const p = await project({
    files: { ".gitignore": "*.o\n" },
    script(request) {
      if (!about(request).task) return say("");
      return steps(
        request,
        shell("git init -q app && touch app/main.js"),
        submit(),
        shell("rm -rf app/.git"),
        submit(),
      );
    },
  });
  const add = `git -c protocol.file.allow=always submodule add ${makeRepo({ "x.c": "1" })}`;
  git(p.repo, ...add.split(" ").slice(1), "lib");
  git(p.repo, "commit", "--quiet", "--message=Add a library");
  const { tasks } = await p.runTeam({
    options: { workers: 1 },
    tasks: [
      { id: "builds", title: "Build", run: "git submodule update --init && touch lib/x.o built.txt" },
      { id: "scaffolds", title: "Scaffold" },
      { id: "edits", title: "Edit", run: "echo 2 > lib/x.c; touch half.txt", attempts: 1 },
      {
        id: "adds",
        title: "Add",
        run: `git clone -q lib more; echo 'path = more' >> .gitmodules`,
        attempts: 1,
      },
      { id: "clones", title: "Clone", run: "git init -q tool" },
    ],
  });
  expect(tasks).toMatchObject([
    { status: "done" },
    { status: "done" },
    { status: "failed", reason: expect.stringContaining("cannot land: lib/x.c"), branch: expect.any(String) },
    { status: "failed", reason: expect.stringContaining("cannot land: more/") },
    { status: "done" },
  ]);
  expect(git(p.repo, "diff", "--name-only", "HEAD", "teamwright/t")).toBe("app/main.js\nbuilt.txt");
  const { kept } = await p.call("team.report", {});
  expect(kept.map(({ where }) => basename(where))).toEqual(["repo.kept-1", "repo.kept-2", "repo"]);
  expect(kept[2].reason).toContain("the nested repository tool/");
});

test("foreach makes tasks for the files that the team starts from", async () => {
  const p = await project({
    files: { "plan.yaml": "tasks: [{ id: t, foreach: '*.js', title: '{file}' }]", "a.js": "" },
  });
  git(p.repo, "switch", "--quiet", "--create", "other");
  git(p.repo, "mv", "a.js", "b.js");
  git(p.repo, "commit", "--quiet", "--message=Rename");
  writeFileSync(join(p.repo, "new.js"), "");
  const titles = async (input) =>
    (await p.call("team.create", { plan: "plan.yaml", ...input })).tasks.map(({ title }) => title);
  expect(await titles({})).toEqual(["b.js"]);
  expect(await titles({ base: "main" })).toEqual(["a.js"]);
  expect(await titles({ includeDirty: true })).toEqual(["b.js", "new.js"]);
});

test("a model's loose typing costs no request, and it cannot submit in the reply in which a call fails", async () => {
  const tasks = [
    { id: 1, title: "One", body: "Do it.", profile: null },
    { id: 2, title: "Two", body: "Say so.", after: [1], expects: "answer", priority: "3" },
  ];
  const p = await project({
    script(request) {
      const { role, task } = about(request);
      if (role === "planner") return call("plan_submit", { rationale: "So.", tasks: JSON.stringify(tasks) });
      if (task !== "1") return task ? call("task_submit", { summary: "Yes.", metadata: '{"n":null}' }) : say("");
      const edit = (oldText) => call("edit", { path: "README.md", edits: JSON.stringify([{ oldText, newText: "B" }]) });
      return request.step === 0
        ? together(writeFile("a", ""), edit("absent"), submit())
        : together(submit(), edit("A"));
    },
  });
  expect((await p.runTeam({ goal: "Go" })).status).toBe("done");
  expect([p.landed("a"), p.landed("README.md")]).toEqual(["", "B project."]);
  expect(await p.call("task.show", { id: "2" })).toMatchObject({ after: ["1"], priority: 3, metadata: { n: null } });
  expect(p.model.requests.filter((request) => about(request).task)).toHaveLength(4);
});
