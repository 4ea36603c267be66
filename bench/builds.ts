import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { globSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { git } from "../test/support/repo.ts";
import { median, type Row, shown, timed, times } from "./figures.ts";
import { Project, scratch } from "./project.ts";

/** The source of the `regex-syntax` crate, which needs no other crate. */
const PACKAGE = "librust-regex-syntax-dev";
const CHECK = "cargo test --offline --lib";
const CHANGES = 4;

/** A landing's check of a real Rust project after a change to one file, beside the same in the user's warm checkout. */
export async function builds(): Promise<Row[]> {
  await using project = await Project.with({ ...crateFiles(), ".gitignore": "/target\n/Cargo.lock\n" });
  const run = (line: string): unknown =>
    execFileSync("sh", ["-c", line], { cwd: project.repo, env: project.env, stdio: "pipe" });
  const changes = times(CHANGES, (n) => `echo '#[test] fn added_${n}() { assert!(${n} < 9); }' >> src/utf8.rs`);

  const cold = await timed(() => run(CHECK));
  const warm: number[] = [];
  for (const change of changes) {
    run(change);
    warm.push(await timed(() => run(CHECK)));
  }
  git(project.repo, "checkout", "--quiet", "--", ".");

  const tasks = changes.map((line, n) => ({
    id: `t${n}`,
    title: `Test ${n}`,
    run: line,
    after: n ? [`t${n - 1}`] : [],
  }));
  await project.runPlan({ check: CHECK, tasks }).ended;
  const landings = (await project.events("check.ended")).filter(({ tasks }) => tasks.length > 0).map(({ ms }) => ms);
  assert.equal(landings.length, CHANGES, "Not every change had one check.");
  // The last check may be a clean one.
  const [ours, theirs] = [median(landings.slice(0, -1)), median(warm.slice(0, -1))];
  const seconds = (ms: number): string => `${shown(ms / 1_000, 1)} s`;
  return [
    {
      measure: "A landing's check of a Rust crate after a change to one file ÷ the same in a warm checkout",
      target: "≤ 1.5",
      figure: `${shown(ours / theirs, 2)} (${seconds(ours)})`,
      beside: `warm: ${seconds(theirs)}; from nothing: ${seconds(cold)}`,
      met: ours / theirs <= 1.5,
    },
  ];
}

function crateFiles(): Record<string, string> {
  using folder = scratch();
  const options = { cwd: folder.path, stdio: "pipe" } as const;
  execFileSync("apt-get", ["download", PACKAGE], options);
  execFileSync("dpkg-deb", ["--extract", ...globSync("*.deb", { cwd: folder.path }), "."], options);
  const [crate = ""] = globSync(join(folder.path, "usr/share/cargo/registry/*"));
  const files = globSync(join(crate, "{Cargo.toml,*.md,**/*.rs}"));
  return Object.fromEntries(files.map((path) => [relative(crate, path), readFileSync(path, "utf8")]));
}
