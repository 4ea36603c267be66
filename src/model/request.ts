/** Something that an agent wants to do, in the terms that the guard judges. Relative paths start at its folder. */
export type PermissionRequest =
  /** `searches` says that it opens the files below a folder. Otherwise it only lists their names. */
  | { kind: "read"; paths: string[]; searches?: boolean }
  | { kind: "edit"; paths: string[] }
  /** `confined` says that the command will run inside the sandbox. */
  | { kind: "command"; command: string; cwd?: string; confined: boolean }
  | { kind: "fetch"; url: string }
  /** Any other tool. One from an MCP server is named `mcp__SERVER__TOOL`. */
  | { kind: "tool"; name: string; input?: unknown };

export type Permission = { allowed: true } | { allowed: false; reason: string };
