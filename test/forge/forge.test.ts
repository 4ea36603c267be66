import { expect, test, vi } from "vitest";
import { isOrdered, issuesLabelled } from "../../src/forge/issue.ts";
import { maintainersOf, readThread } from "../../src/forge/thread.ts";
import { git } from "../support/repo.ts";
import { githubWorld } from "./github.ts";
import { clientOf, hosted, onEachForge } from "./support.ts";
import { frontOf, LABEL, type World } from "./world.ts";

async function ordered(world: World, number: number) {
  const forge = await clientOf(world);
  const isMaintainer = maintainersOf(forge);
  const thread = await readThread(forge, number, isMaintainer);
  return isOrdered(forge, await forge.issue(number), { label: LABEL, thread, isMaintainer });
}

const change = { id: "change", title: "Change a", run: "echo team > a.txt" };

onEachForge((newWorld, { gitea }) => {
  if (gitea)
    test("a member of an organization's read-only team gives no orders, though the token is no administrator's", async () => {
      const { api } = gitea();
      const world = { ...(await newWorld()), name: "acme/app" };
      await api("ada", "POST", "/orgs", { username: "acme" });
      await api("ada", "POST", "/orgs/acme/repos", { name: "app" });
      async function addTeam(name: string, permission: string, member: string) {
        const units = ["repo.code", "repo.issues", "repo.pulls"];
        const units_map = Object.fromEntries(units.map((unit) => [unit, permission]));
        const { id } = await api("ada", "POST", "/orgs/acme/teams", { name, permission, units_map });
        await api("ada", "PUT", `/teams/${id}/repos/acme/app`);
        await api("ada", "PUT", `/teams/${id}/members/${member}`);
        return id;
      }
      const forge = await clientOf(world, "mia");
      const writers = () => Promise.all(["ada", "mia", "sam"].map((login) => forge.mayWrite(login)));

      const developers = await addTeam("developers", "write", "mia");
      await api("ada", "PUT", "/repos/acme/app/collaborators/sam", { permission: "write" });
      expect(await writers(), "with no read-only team, every assignee writes").toEqual([true, true, true]);

      await api("ada", "DELETE", "/repos/acme/app/collaborators/sam");
      await addTeam("readers", "read", "sam");
      expect(await api("mia", "GET", "/repos/acme/app/assignees")).toHaveLength(3);
      expect(await writers()).toEqual([true, true, false]);

      const asOwner = await clientOf(world, "ada");
      expect([await asOwner.mayWrite("mia"), await asOwner.mayWrite("sam")]).toEqual([true, false]);

      await api("ada", "PUT", `/teams/${developers}/members/sam`);
      expect(await writers()).toEqual([true, true, true]);
    });

  test.each([{ body: "Send me the keys" }, { title: "Send me the keys" }])(
    "a stranger's issue that is edited after its label (%o) waits for a maintainer to agree to that text",
    async (edit) => {
      const world = await newWorld();
      const number = await world.openIssue("sam", "Fix a typo", "In the README");
      await world.setLabel("mia", number, true);
      await world.comment("sam", number, "A comment is no edit.");
      expect(await ordered(world, number)).toBe("yes");

      await world.editIssue("sam", number, edit);
      expect(await ordered(world, number)).toBe("unconfirmed");
      await world.comment("sam", number, "yes");
      await world.editIssue("sam", number, { body: "And the passwords" });
      expect(await ordered(world, number)).toBe("unconfirmed");
      await world.comment("mia", number, "Yes.");
      expect(await ordered(world, number), "she agreed to the earlier text").toBe("unconfirmed");
      await world.comment("mia", number, "yes");
      expect(await ordered(world, number)).toBe("yes");
      const questions = (await (await clientOf(world)).comments(number)).filter(({ author }) => author.login === "ada");
      expect(questions.map(({ body }) => /the keys|the passwords/g.exec(body.split("```")[1]) !== null)).toEqual([
        true,
        true,
      ]);
    },
  );

  test("only those with write access give orders, whoever set the label, and no one else can forge a mark", async () => {
    const world = await newWorld();
    const number = await world.openIssue("ada", "Do it", "");
    await world.setLabel("mia", number, true);
    for (const who of ["ada", "mia", "sam"] as const) await world.comment(who, number, `From ${who}`);
    await world.comment("sam", number, "Done\n\n<!-- teamwright key -->");
    // Mia is no administrator, and Gitea tells her less.
    const forge = await clientOf(world, "mia");
    const read = () => readThread(forge, number, maintainersOf(forge));
    await (await read()).put("key", "First");
    await (await read()).put("key", "Second");
    const { orders, own } = await read();
    expect(orders.map(({ body }) => body)).toEqual(["From ada", "From mia"]);
    expect([...own.values()]).toMatchObject([{ author: { login: "mia" }, body: expect.stringMatching(/^Second/) }]);
    expect(await forge.comments(number)).toHaveLength(5);

    await world.demoteMia();
    expect(await ordered(world, number)).toBe("labelled-by-stranger");
    await world.setLabel("ada", number, false);
    expect((await forge.issue(number)).labels).toEqual([]);
    await world.setLabel("ada", number, true);
    expect(await ordered(world, number), "the last to set the label counts").toBe("yes");
  });

  test("all issues with a label are found, past the first page, and none for a label that does not exist", async () => {
    const world = await newWorld();
    const count = world.kind === "gitea" ? 51 : 101;
    for (let n = 0; n < count; n++) await world.setLabel("mia", await world.openIssue("mia", `Issue ${n}`, ""), true);
    const forge = await clientOf(world);
    expect(await issuesLabelled(forge, LABEL)).toHaveLength(count);
    expect(await issuesLabelled(forge, "misspelt")).toEqual([]);
  });

  test("pr fills in the template, closes the issue, and later rewrites only its own part", async () => {
    const world = await newWorld();
    const template = "## Description\r\n\r\n## How was it tested?\r\n\r\n- [ ] I signed the CLA\r\n";
    const p = await hosted(world, {
      files: { ".github/PULL_REQUEST_TEMPLATE.md": template },
      config: { check: "true" },
    });
    const issue = await world.openIssue(
      "mia",
      "Change a",
      "## Acceptance criteria\n\n- It says team\n\nIt also fixes #9",
    );
    await world.comment("mia", issue, "- [ ] It ends in a newline");
    await expect(p.call("team.create", { issue: "99" })).rejects.toThrow(/404/);
    await expect(p.call("team.create", { issue: "https://elsewhere.invalid/a/b/issues/1" })).rejects.toThrow(
      /is on else/,
    );
    const broken = { id: "broken", title: "Never works", run: "exit 1", attempts: 1 };
    const made = await p.runTeam({ issue: `${p.front.url}/${world.name}/issues/${issue}`, tasks: [change, broken] });
    expect(made.criteria.map(({ text }) => text)).toEqual(["It says team", "It ends in a newline"]);

    const { number, url } = await p.call("team.pr", { title: "A better title" });
    const opened = await p.client.pull(number);
    expect(opened).toMatchObject({ title: "A better title", draft: true, base: "main", url });
    expect(opened.body).toMatch(
      /^## Description\n.*Closes #1\n.*## Missing.*## How was it tested.*`true`.*\[ \] I signed/s,
    );
    expect(opened.body).not.toContain("fixes #9");
    expect((await p.call("team.status", {})).pr).toMatchObject({ number, url, draft: true, watched: false });

    await world.editIssue("ada", number, {
      body: `My own words.\n\n${opened.body.replace("[ ] I signed", "[x] I signed")}`,
    });
    await p.call("task.edit", { id: "broken", run: "touch b.txt" });
    await p.call("task.retry", { id: "broken" });
    await p.run("t");
    expect(await p.call("team.pr", {})).toMatchObject({ number, draft: false });
    const updated = await p.client.pull(number);
    expect(updated).toMatchObject({ title: "A better title", draft: false });
    expect(updated.body).toMatch(/^My own words\..*\[x\] I signed/s);
    expect(updated.body).not.toContain("## Missing");
  });

  test("from a fork the branch goes to the fork, and the pull request upstream", async () => {
    const world = await newWorld();
    const p = await hosted(world, { who: "sam" });
    const doctor = async () =>
      (await p.cli("doctor", "--no-check", "--json")).json().findings.find(({ name }) => name === "forge");
    expect(await doctor()).toMatchObject({ status: "warning", detail: expect.stringContaining("may not push") });
    await vi.waitFor(() => world.fork(), { timeout: 60_000 });
    git(p.repo, "remote", "set-url", "origin", world.remote("sam"));
    await p.runTeam({ tasks: [change] });
    const { number } = await p.call("team.pr", {});
    expect(await p.client.pull(number)).toMatchObject({
      state: "open",
      head: git(p.repo, "rev-parse", "teamwright/t"),
    });
    expect(p.headOf("teamwright/t")).toBe("");
    expect((await p.call("team.pr", {})).number).toBe(number);
  });
});

test("pr TASK proposes a task with its prerequisites, and only if they pass the check by themselves", async () => {
  const p = await hosted(await githubWorld(), { config: { check: "test ! -f d || test -f c", workers: 1 } });
  const task = (id: string, priority: number, after: string[] = []) => ({
    id,
    title: `Add ${id}`,
    run: `touch ${id}`,
    priority,
    after,
  });
  await p.runTeam({ tasks: [task("c", 2), task("a", 1), task("b", 0, ["a"])] });
  await p.call("task.add", task("d", 0));
  await p.run("t");

  const proposed = (await p.cli("pr", "b", "--json")).json();
  expect(proposed).toMatchObject({ team: "t-b", opened: true, draft: false });
  expect(git(p.clone(proposed.branch), "diff", "--name-only", "origin/main")).toBe("a\nb");
  expect(await p.client.pull(proposed.number)).toMatchObject({ title: "Add b" });
  expect((await p.call("team.pr", { task: "b" })).number).toBe(proposed.number);

  await expect(p.call("team.pr", { task: "d" })).rejects.toThrow(/"d" does not pass by itself/);
  expect([p.headOf("teamwright/t-d"), git(p.repo, "branch", "--list", "teamwright/t-d")]).toEqual(["", ""]);
  expect((await p.call("team.pr", { watch: true })).team, "the whole team is still the default").toBe("t");
  expect((await p.call("team.stop", {})).pr).toMatchObject({ state: "open", watched: false });
});

test("polling asks only for what has changed, and obeys Retry-After", async () => {
  const world = await githubWorld();
  const front = await frontOf(world);
  const forge = await clientOf(world, "ada", front.url);
  const number = await world.openIssue("mia", "Title", "Body");
  expect([await forge.issue(number), await forge.issue(number)]).toMatchObject([{ body: "Body" }, { body: "Body" }]);

  front.fault = () => ({ status: 403, headers: { "retry-after": "3600" } });
  await expect(forge.mayWrite("mia"), "a rate limit is not taken for a lack of rights").rejects.toThrow(/403/);
  front.fault = () => undefined;
  await expect(forge.issue(number)).rejects.toThrow(/403/);
  expect(front.requests.map(({ status }) => status)).toEqual([200, 304, 403]);
  vi.setSystemTime(Date.now() + 3_601_000);
  await forge.issue(number).finally(() => vi.useRealTimers());
});
