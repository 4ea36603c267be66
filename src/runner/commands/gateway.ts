import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { perform } from "../../actions/action.ts";
import type { Actor, Installation, Session } from "../../actions/context.ts";
import { type ActionName, actionNames, loadAction } from "../../actions/index.ts";
import { isProblem, messageOf, Problem } from "../../model/errors.ts";
import { limits } from "../../model/limits.ts";
import { CHECK } from "../../model/names.ts";
import type { Team } from "../../model/team.ts";
import { mailForModel } from "../../views/mail.ts";

type Caller = (name: ActionName, input: unknown, signal: AbortSignal) => Promise<unknown>;

/** How the `teamwright` on a child's PATH reaches its runner: a port on loopback, and a token for each member. */
export interface Gateway {
  port: number;
  /** The token of `setup` and of checks, which may look at the board and change nothing. */
  readOnlyToken: string;
  /** Makes a token whose actions go to `caller`. */
  admit(caller: Caller): string;
  revoke(token: string): void;
  close(): void;
}

export async function openGateway(installation: Installation, team: Team): Promise<Gateway> {
  const callers = new Map<string, Caller>();

  async function answer(request: IncomingMessage, signal: AbortSignal): Promise<unknown> {
    const caller = callers.get(request.headers.authorization ?? "");
    if (!caller) throw new Problem("stale", "this token belongs to no member that is running now.");
    if (!(Number(request.headers["content-length"]) <= limits.fileBytes)) {
      throw new Problem("invalid", `a request must state its length, which is at most ${limits.fileBytes} bytes.`);
    }
    const { action, input } = (await json(request)) as { action: ActionName; input: unknown };
    if (!actionNames.includes(action)) throw new Problem("unknown", `there is no action "${action}".`);
    return caller(action, input, signal);
  }

  function admit(caller: Caller): string {
    const token = randomBytes(24).toString("hex");
    callers.set(`Bearer ${token}`, caller);
    return token;
  }

  const server = createServer(async (request, response) => {
    const gone = new AbortController();
    response.on("close", () => gone.abort());
    const [status, body] = await answer(request, gone.signal).then(
      (output) => [200, { output }] as const,
      (error) =>
        [400, { error: { code: isProblem(error) ? error.code : "invalid", message: messageOf(error) } }] as const,
    );
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    port: (server.address() as AddressInfo).port,
    readOnlyToken: admit(async (name, input, signal) =>
      perform(await loadAction(name), { ...installation, actor: checkActor(team), signal }, input),
    ),
    admit,
    revoke: (token) => callers.delete(`Bearer ${token}`),
    close: () => server.close().closeAllConnections(),
  };
}

function checkActor(team: Team): Actor {
  const session: Session = {
    team: team.name,
    rights: "read-only",
    profile: null,
    proposing: false,
    ticket: null,
    workspace: null,
    folder: team.folder,
    env: {},
    hops: 0,
    waitMs: 0,
    readMail: mailForModel,
    submitsAs() {},
    hasEdits: async () => false,
    wait: (_, work) => work(),
  };
  return { role: "check", name: CHECK, session };
}
