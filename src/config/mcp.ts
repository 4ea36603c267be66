import type { McpServer } from "../model/settings.ts";
import { conform } from "./conform.ts";
import { mcpServerSchema } from "./schema.ts";
import { refuseSecrets } from "./secrets.ts";
import type { Warn } from "./source.ts";
import { entriesIn, type Source } from "./source.ts";

/** One entry of `mcpServers`, in any file. With `warn`, an unknown key is no error. */
export function readServer(name: string, source: Source, warn?: Warn): McpServer {
  const { type, command, args, env, url = "", headers } = conform(source, mcpServerSchema, { name: `"${name}"`, warn });
  refuseSecrets(source);
  return command ? { type: "stdio", command, args, env } : { type: type === "sse" ? "sse" : "http", url, headers };
}

export function readServers(source: Source, warn?: Warn): Record<string, McpServer> {
  return Object.fromEntries(entriesIn(source).map(([name, server]) => [name, readServer(name, server, warn)]));
}
