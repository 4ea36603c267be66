import { join } from "node:path";
import { afterAll, beforeAll, describe } from "vitest";
import { openForge } from "../../src/forge/login.ts";
import { setUp } from "../results/support.ts";
import type { ProjectOptions } from "../support/project.ts";
import { git, scratch, write } from "../support/repo.ts";
import { skipGitea, startGitea } from "./gitea.ts";
import { githubWorld } from "./github.ts";
import { frontOf, type Person, type World } from "./world.ts";

type Gitea = Awaited<ReturnType<typeof startGitea>>;

/** Declares the same tests for a real Gitea and for the GitHub stand-in. Only the former gets `gitea`. */
export function onEachForge(declare: (newWorld: () => Promise<World>, forge: { gitea?: () => Gitea }) => void) {
  describe.skipIf(skipGitea)("Gitea", () => {
    let gitea: Gitea;
    beforeAll(async () => {
      gitea = await startGitea();
    });
    afterAll(() => gitea?.stop());
    declare(() => gitea.world(), { gitea: () => gitea });
  });
  describe("the GitHub stand-in", () => declare(githubWorld, {}));
}

export function clientOf(world: World, who: Person = "ada", url = world.url) {
  const login = { kind: world.kind, url, token: world.tokenOf(who), tokenEnv: undefined };
  return openForge(login, world.name, new AbortController().signal);
}

/** A project whose `origin` is the world's repository. Teamwright reaches the forge through `front`. */
export async function hosted(world: World, options: ProjectOptions & { who?: Person; forge?: object } = {}) {
  const front = await frontOf(world);
  // The variable's name does not give it away as a secret.
  const forge = { kind: world.kind, url: front.url, tokenEnv: "HUB", poll: "0.5s", ...options.forge };
  const config = { forge, verify: "off", ...options.config };
  const p = await setUp({ ...options, config, env: { HUB: world.tokenOf(options.who ?? "ada") } });
  git(p.repo, "remote", "add", "origin", world.remote());
  git(p.repo, "push", "--quiet", "origin", "main");
  const client = await clientOf(world);
  return {
    ...p,
    front,
    client,
    pullsOf: (team: string) => client.pullsFrom({ repository: world.name, branch: `teamwright/${team}` }),
    /** What Teamwright has posted on an issue or a pull request. */
    posts: async (number: number) =>
      (await client.comments(number)).map(({ body }) => body).filter((body) => body.includes("<!-- teamwright")),
    /** The head of a branch on the forge. */
    headOf: (branch: string) => git(p.repo, "ls-remote", world.remote(), `refs/heads/${branch}`).split("\t")[0],
    /** A new clone of the forge's repository, at a branch. */
    clone(branch: string) {
      const folder = join(scratch(), "clone");
      git(p.repo, "clone", "--quiet", "--branch", branch, world.remote(), folder);
      return folder;
    },
    /** Pushes a colleague's commit. */
    pushTo(branch: string, files: Record<string, string>) {
      const folder = this.clone(branch);
      write(folder, files);
      git(folder, "add", "--all");
      git(folder, "commit", "--quiet", "--message=A colleague's");
      git(folder, "push", "--quiet");
      return git(folder, "rev-parse", "HEAD");
    },
  };
}
