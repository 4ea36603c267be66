/** Every fixed limit, each set well above real use. `docs/limits.md` lists them for users. */
export const limits = {
  /** Bytes in a plan, configuration or profile file. */
  fileBytes: 8 * 1024 * 1024,
  /** Levels of nesting in such a file. */
  fileDepth: 64,
  /** Keys, values, punctuation marks and runs of spaces in such a file. */
  fileTokens: 2_000_000,
  /** Entries of one list in such a file. */
  fileEntries: 25_000,
  /** Keys side by side in such a file. */
  fileKeys: 1_000,
  /** Profile files below one folder. */
  profileFiles: 2_000,
  /** Bytes in the copies of all hook scripts. */
  hookBytes: 4 * 1024 * 1024,
  /** Characters of a memory's index. */
  memoryIndex: 25_000,
  /** Prerequisites in one plan file, after `foreach`. */
  planLinks: 1_000_000,
  /** Characters in the tasks of one plan file, after `foreach`. */
  planLength: 128 * 1024 * 1024,
  /** Tasks in one plan file, after `foreach`. */
  planTasks: 20_000,
  /** Criteria of one goal. */
  criteria: 100,
  /** Tasks in one graph from the planner. */
  plannerTasks: 100,
  /** Times that a planner is asked to revise one plan. */
  revisions: 2,
  teamTasks: 200_000,
  /** Members of one team that have not stopped. */
  members: 2_000,
  /** Named teammates and subordinates that agents may keep alive in one team. */
  spawnedMembers: 32,
  workers: 64,
  /** Profiles in one race. */
  racers: 16,
  nameLength: 64,
  idLength: 200,
  titleLength: 1_000,
  /** Characters in a message, body, summary, comment, note or command. */
  textLength: 100_000,
  /** Notes in one memory. */
  notes: 200,
  /** Unread messages for one recipient. */
  queuedMail: 1_000,
  /** Characters kept from the end of a command's output. */
  outputTail: 16_000,
  /** Characters that the built-in agent takes from a file or an MCP tool in one call. */
  toolResult: 50_000,
  /** How long the built-in agent lets one command or MCP call run. */
  toolSeconds: 3_600,
  /** Characters of output that are read whole, from git for one. */
  capturedOutput: 128_000_000,
  /** Bytes of a changed file above which its patch is read only on request. */
  foldedBytes: 2 ** 20,
  /** Bytes of changed files whose patches are read at once, and so of the largest file that can be unfolded. */
  patchBytes: 16 * 2 ** 20,
  /** Characters of transcript kept for one turn or command. */
  logLength: 1_000_000,
  /** Reminders after a turn that should have ended in a submission. */
  reminders: 2,
  /** Tool calls of a pool worker after it has handed in its task. */
  lateCalls: 3,
  /** Tokens in one reply of an agent program, by estimate. The built-in agent goes by its model's `maxTokens`. */
  replyTokens: 200_000,
  /** The longest cycle of tool calls that is noticed as a loop. */
  callCycle: 5,
  /** Tool calls in a row that repeat an earlier one and its result, before the agent is told so. */
  repeatedCallsUntold: 5,
  /** Such calls before its attempt fails. */
  repeatedCalls: 8,
  /** Conflicts and interruptions of one task. */
  setbacks: 20,
  /** Setbacks after which no other task starts while this one is being worked on. */
  setbacksToRunAlone: 6,
  /** Failed turns that may read one message, before it is undeliverable. */
  deliveries: 3,
  /** Refusals in a row by one hook of the same thing. */
  hookRefusals: 5,
  delegationDepth: 3,
  /** Messages in a row that answer one another, with no work in between. */
  replyChain: 16,
  /** Tokens with no price for each dollar of a budget that names no tokens. */
  unpricedTokens: 1_000_000,
  /** Tasks that fail in the same way before the team pauses. */
  sameFailures: 3,
  /** Tries in a row of a provider that is down, before a person is asked. */
  providerTries: 150,
  /** How long the store waits for a lock, or for a database that is away. */
  storeWaitMs: 20_000,
  /** The poll behind the signal that wakes those who watch the board. */
  storePollMs: 5_000,
  /** One git command, which may fetch or push a large repository. */
  gitMs: 30 * 60_000,
  /** The age at which a ref's lock counts as left by a killed git. */
  staleLockMs: 5_000,
} as const;
