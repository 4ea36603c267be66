import { posix } from "node:path";
import picomatch from "picomatch";
import { joinFields } from "../command.ts";
import type { ChangedFile, Repository } from "../repository.ts";

// Test files: those that a result has changed, and the scratch tests that a verifier adds.

const testFiles = [
  "**/{test,tests,spec,specs,__tests__,__snapshots__,testdata,e2e}/**",
  "**/*{.,_,-}{test,tests,spec}.*",
  "**/{test_*,test-*,test.*,tests.*,conftest.py}",
  "**/*{Test,Tests,Spec}.*",
];

export const isTestFile: (path: string) => boolean = picomatch(testFiles, { dot: true });

/** The tests that existed at `from` and were deleted or edited. */
export async function touchedTests(
  repository: Repository,
  from: string,
  to: string,
): Promise<{ deleted: string[]; edited: string[] }> {
  const tests = (await repository.changedFiles(from, to)).filter(({ path }) => isTestFile(path));
  return {
    deleted: tests.filter(({ status }) => status === "deleted").map(({ path }) => path),
    edited: tests.filter(({ status }) => status === "modified").map(({ path }) => path),
  };
}

/** The files that `to` has and `from` has not. */
export async function addedFiles(repository: Repository, from: string, to: string): Promise<ChangedFile[]> {
  return (await repository.changedFiles(from, to)).filter(({ status }) => status === "added");
}

/**
 * Whether a file that a verifier added only tests the result. Any other file could be a missing piece of the work, and
 * so make a command pass that fails on the real result. `asked` is the text of the goal and its criteria.
 */
export function isScratchTest(path: string, commands: string[], asked: string): boolean {
  if (path.startsWith("scratch/")) return true;
  const name = posix.basename(path);
  const names = (text: string): boolean =>
    text.split(/[\s/'"`()<>|&;,:=]+/).some((word) => word.replace(/[.?!]$/, "") === name);
  return !names(asked) && (isTestFile(path) || commands.some(names));
}

/** A commit on top of `parent` that adds `files` and changes nothing else. With no files, that is `parent` itself. */
export async function commitWith(
  repository: Repository,
  parent: string,
  files: ChangedFile[],
  message: string,
): Promise<string> {
  if (files.length === 0) return parent;
  const tree = await repository.buildTree(async (git) => {
    await git.text(["read-tree", "--no-sparse-checkout", parent]);
    const input = joinFields(files.map(({ mode, blob, path }) => `${mode} ${blob}\t${path}`));
    await git.text(["update-index", "-z", "--index-info"], { input });
  });
  return repository.commit(tree, [parent], message);
}
