import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call, steps } from "../support/model-reply.ts";
import { project } from "../support/project.ts";

test("profiles are added, listed and described with no team, and a person's description is not overwritten", async () => {
  const p = await project({
    script: (request) => steps(request, call("description_submit", { description: "Changes the schema." })),
  });
  await p.call("profile.add", { name: "db", prompt: "Keep every migration reversible." });
  await p.call("profile.add", { name: "docs", description: "My own words.", home: true });
  await expect(p.call("profile.add", { name: "DB" })).rejects.toThrow("already");
  await expect(p.call("profile.add", { name: "odd", agent: "codx" })).rejects.toThrow('Did you mean "codex"?');
  expect(existsSync(join(p.repo, ".teamwright/profiles/odd.md"))).toBe(false);
  const { profiles } = await p.call("profile.list", {});
  const own = profiles.filter(({ source }) => source !== "built-in");
  expect(own).toMatchObject([
    { name: "db", source: "repository" },
    { name: "docs", source: "home" },
  ]);
  await expect(p.call("profile.show", { name: "doc" })).rejects.toThrow('Did you mean "docs"?');

  await expect(p.call("profile.describe", { name: "docs" })).rejects.toThrow("--overwrite");
  await expect(p.call("profile.describe", { name: "planner", overwrite: true })).rejects.toThrow("built in");
  expect(p.model.requests).toEqual([]);
  await p.call("profile.describe", { name: "db" });
  expect(p.model.requests[0]?.text).toMatch(/Keep every migration reversible.*- docs: My own words/s);
  await p.call("profile.describe", { name: "db" });
  await p.call("profile.describe", { name: "docs", overwrite: true });
  for (const name of ["DB", "docs"])
    expect((await p.call("profile.show", { name })).description).toBe("Changes the schema.");
});
