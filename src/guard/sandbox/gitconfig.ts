import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Env } from "../../process/marks.ts";

/** Other sections, such as `url`, `http` and `credential`, may hold a login. */
const harmlessSection = /^\s*\[(user|init|core|protocol|safe|pull|push|merge|rebase|diff|filter)\b/i;

/** The part of the user's git settings that a test suite relies on when it makes repositories of its own. */
export function gitconfigWithoutLogins(home: string, env: Env): string {
  const files = [join(env.XDG_CONFIG_HOME || join(home, ".config"), "git", "config"), join(home, ".gitconfig")];
  return files
    .filter((file) => existsSync(file))
    .flatMap((file) => readFileSync(file, "utf8").split(/^(?=[ \t]*\[)/m))
    .filter((section) => harmlessSection.test(section))
    .join("\n");
}
