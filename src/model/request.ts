/** Something that an agent wants to do, in the terms that the guard judges. Relative paths start at its folder. */
export type PermissionRequest =
  /** `namesOnly` says that it lists files, and opens none. */
  | { kind: "read"; paths: string[]; namesOnly?: boolean }
  | { kind: "edit"; paths: string[] }
  /** `confined` says that the command will run inside the sandbox. */
  | { kind: "command"; command: string; cwd?: string; confined: boolean }
  | { kind: "fetch"; url: string }
  /** Any other tool. One from an MCP server is named `mcp__SERVER__TOOL`. */
  | { kind: "tool"; name: string; input?: unknown };

export type Permission = { allowed: true } | { allowed: false; reason: string };
