import { glob } from "node:fs/promises";
import { basename, join } from "node:path";
import { isProblem, Problem } from "../../model/errors.ts";
import { limits } from "../../model/limits.ts";
import { nameKey } from "../../model/names.ts";
import type { Profile } from "../../model/settings.ts";
import { packageFile } from "../../prompts/prompt.ts";
import type { Warn } from "../source.ts";
import { readText } from "../source.ts";
import { type ProfileContext, parseProfile } from "./parse.ts";

interface Places extends Pick<ProfileContext, "servers" | "warn"> {
  root: string;
  home: string;
  userHome: string;
  agents: string[];
  /** Whether the repository's files may start programs and grant rights. */
  trusted: boolean;
}

/** Every profile, by `nameKey`. One from a later folder replaces one of the same name from an earlier. */
export async function loadProfiles(places: Places): Promise<Record<string, Profile>> {
  const { root, home, userHome, agents, trusted, servers, warn } = places;
  const folders: [folder: string, source: Profile["source"], foreign: boolean][] = [
    [packageFile("src", "prompts", "profiles"), "built-in", false],
    [join(userHome, ".claude", "agents"), "home", true],
    [join(home, "profiles"), "home", false],
    [join(root, ".claude", "agents"), "repository", true],
    [join(root, ".teamwright", "profiles"), "repository", false],
  ];
  const profiles = new Map<string, Profile>();
  for (const [folder, source, foreign] of folders) {
    const local = source === "repository";
    const context = { source, foreign, agents: local && trusted ? agents : null, servers, warn };
    for (const [key, profile] of await readFolder(folder, context)) {
      const replaced = profiles.get(key);
      const refusal = `with --config, the repository cannot replace the profile "${replaced?.name}". Rename it.`;
      if (trusted || !local) profiles.set(key, profile);
      else if (!replaced || replaced.source === "repository") profiles.set(key, disarm(profile, warn));
      else warn(`${profile.file}:1: ${refusal}`);
    }
  }
  return Object.fromEntries(profiles);
}

async function readFolder(folder: string, context: ProfileContext): Promise<Map<string, Profile>> {
  const files: string[] = [];
  for await (const path of glob("**/*.[mM][dD]", { cwd: folder })) {
    if (basename(path).toLowerCase() !== "readme.md") files.push(join(folder, path));
    if (files.length > limits.profileFiles)
      throw new Problem("invalid", `${folder}: there are more than ${limits.profileFiles} profiles. Remove some.`);
  }
  const profiles = new Map<string, Profile>();
  for (const file of files.sort()) {
    try {
      const profile = parseProfile(file, await readText(file), context);
      const twin = profiles.get(nameKey(profile.name));
      if (twin) throw new Problem("invalid", `${file}:1: ${twin.file} is also named "${twin.name}". Rename one.`);
      profiles.set(nameKey(profile.name), profile);
    } catch (error) {
      if (!context.foreign || !isProblem(error)) throw error;
      context.warn(`${error.message} Until then the file is skipped.`);
    }
  }
  return profiles;
}

/** Takes from an untrusted profile whatever could start a program or widen its rights. */
function disarm(profile: Profile, warn: Warn): Profile {
  const { permissions, ...rest } = profile;
  const widens = permissions === "sandbox" || permissions === "bypass";
  const ignored = 'its "env", "mcpServers" and wider permissions are ignored';
  if (widens || Object.keys({ ...profile.env, ...profile.mcpServers }).length > 0)
    warn(`${profile.file}:1: with --config, ${ignored}. To keep them, copy it to your own profiles.`);
  return { ...(widens ? rest : profile), env: {}, mcpServers: {} };
}
