import { finished } from "node:stream/promises";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { readConfig } from "../../actions/teams/settings.ts";
import type { Teamwright } from "../../app.ts";
import { openRepository } from "../../git/repository.ts";
import { isProblem } from "../../model/errors.ts";
import type { Profile } from "../../model/settings.ts";
import { leadServer } from "./server.ts";

/** Serves the lead's tools to the user's own agent, until standard input ends. */
export async function serveMcp(app: Teamwright): Promise<void> {
  const profiles = await profilesHere(app);
  const connection = serveStdio(({ era }) => leadServer(app, profiles, era));
  // A pipe that breaks is an end like any other.
  await finished(process.stdin, { writable: false }).catch(() => {});
  await connection.close();
}

async function profilesHere({ installation }: Teamwright): Promise<Profile[]> {
  try {
    const root = (await openRepository(installation.cwd))?.root ?? installation.cwd;
    return Object.values((await readConfig(installation, root)).config.profiles);
  } catch (error) {
    // A client says only "failed" of a server that does not start. The tool that needs the files says what is wrong.
    if (isProblem(error)) return [];
    throw error;
  }
}
