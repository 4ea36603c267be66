import { expect, test } from "vitest";
import { call, say, shell, steps } from "../support/model.ts";
import { about, project } from "../support/project.ts";
import { submit } from "./support.ts";

const config = { check: "test ! -e bad", verify: "off" };

test("a person reviews only what has passed, comments on a line, and sees what the next round changed", async () => {
  const rounds = ["seq 1 20 > a.txt; touch bad same.txt", "rm bad", "sed -i s/^12$/twelve/ a.txt"];
  const p = await project({
    config,
    script(request) {
      if (!about(request).task) return say("");
      return request.step === 0 ? shell(rounds.shift() ?? "") : submit();
    },
  });
  const [first] = (await p.runTeam({ tasks: [{ id: "a", title: "A", review: "person" }] })).asks;
  expect([rounds.length, first.text]).toEqual([1, expect.stringContaining("has passed `test ! -e bad`")]);
  const { commit: old } = await p.call("team.diff", { task: "a" });
  await expect(p.call("team.diff", { task: "a", sinceReview: true })).rejects.toThrow("not been sent back");
  const deny = (file: string, line: number) =>
    p.call("ask.deny", { id: first.id, lines: [{ file, line, text: "In words" }] });
  await expect(deny("b.txt", 1)).rejects.toThrow("has no file b.txt");
  await expect(deny("a.txt", 21)).rejects.toThrow("has 20 lines");

  await p.call("task.add", { id: "b", title: "B", run: "touch other.txt" });
  await p.run("t");
  await deny("a.txt", 12);
  const [second] = (await p.run("t")).asks;
  expect(p.model.requests.at(-1)?.text).toMatch(/a\.txt:12: In words\n.*> 12 \| 12\n/s);
  expect(second.text).toContain("--since-review");
  const { diff, commit } = await p.call("team.diff", { task: "a", sinceReview: true });
  expect(diff.match(/^(diff|[-+]\w).*/gm)).toEqual(["diff --git a/a.txt b/a.txt", "-12", "+twelve"]);

  await expect(p.call("ask.approve", { id: second.id, commit: old })).rejects.toThrow("Nothing was approved");
  await p.call("ask.approve", { id: second.id, commit });
  expect(await p.run("t")).toMatchObject({ status: "done", verified: true });
});

test("an agent's review costs nothing for a red submission, and its second brief has the changes since", async () => {
  const rounds = ["echo one > a.txt; touch bad", "rm bad", "echo two > a.txt"];
  const reviews: string[] = [];
  const p = await project({
    config,
    script(request) {
      if (about(request).role !== "reviewer") return request.step === 0 ? shell(rounds.shift() ?? "") : submit();
      reviews.push(request.text);
      const lines = [{ file: "a.txt", line: 1, text: "Make it two" }];
      return steps(request, call("task_review", reviews.length === 1 ? { approve: false, lines } : { approve: true }));
    },
  });
  expect(await p.runTeam({ tasks: [{ id: "a", title: "A", review: "reviewer" }] })).toMatchObject({ status: "done" });
  expect(reviews).toEqual([
    expect.stringContaining("has passed `test ! -e bad`"),
    expect.stringMatching(/> 1 \| one.*<changed-since-last-review>.*-one\n\+two/s),
  ]);
});
