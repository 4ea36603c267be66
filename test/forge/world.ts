import { EventEmitter, once } from "node:events";
import { createServer, type IncomingMessage, request, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { onTestFinished } from "vitest";

// What the tests do on a forge, in the same words for Gitea and for the GitHub stand-in.

/** Ada owns the repository, and Teamwright has her token. Mia may write to it too. Sam is a stranger. */
export type Person = "ada" | "mia" | "sam";

export const LABEL = "agent";

export interface World {
  kind: "gitea" | "github";
  /** The forge's own address. */
  url: string;
  /** `owner/name`. */
  name: string;
  tokenOf(who: Person): string;
  /** The git URL of Ada's repository, or of Sam's fork. */
  remote(owner?: "ada" | "sam"): string;
  /** Sam forks the repository. */
  fork(): Promise<void>;
  openIssue(who: Person, title: string, body: string): Promise<number>;
  /** Also closes and reopens pull requests. */
  editIssue(who: Person, number: number, change: { title?: string; body?: string; state?: string }): Promise<void>;
  setLabel(who: Person, number: number, on: boolean): Promise<void>;
  /** Takes Mia's write access away. */
  demoteMia(): Promise<void>;
  comment(who: Person, number: number, body: string): Promise<void>;
  review(who: Person, number: number, body: string, on?: { path: string; line: number; body: string }): Promise<void>;
  /** Reports a new run of a CI job. */
  ci(commit: string, name: string, state: "pending" | "success" | "failure", output?: string): Promise<void>;
  merge(number: number): Promise<void>;
}

export async function listen(handle: (incoming: IncomingMessage, outgoing: ServerResponse) => unknown) {
  const server = createServer(handle);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** `lose` lets the forge carry a request out, and loses its reply. */
export type Fault = "lose" | { status: number; headers?: Record<string, string> } | undefined;

/** A proxy between Teamwright and a forge, which records the requests and can make them fail. */
export async function frontOf({ url }: World) {
  const events = new EventEmitter();
  const front = {
    url: "",
    requests: [] as { line: string; status: number }[],
    fault: (_line: string): Fault => undefined,
    /** Waits until `look` finds something. It looks again after each of Teamwright's requests. */
    async until<T>(look: () => T | Promise<T>): Promise<NonNullable<Exclude<T, false>>> {
      for (;;) {
        const next = once(events, "answered");
        const found = await look();
        if (found) return found as NonNullable<Exclude<T, false>>;
        await next;
      }
    },
    /** Waits until Teamwright has made this request some more times, and so has had whole looks in between. */
    async untilAsked(pattern: RegExp, times = 3) {
      const from = front.requests.length;
      await front.until(() => front.requests.slice(from).filter(({ line }) => pattern.test(line)).length >= times);
    },
  };
  front.url = await listen((incoming, outgoing) => {
    const line = `${incoming.method} ${incoming.url}`;
    const record = (status: number) => {
      front.requests.push({ line, status });
      events.emit("answered");
    };
    const fault = front.fault(line);
    if (typeof fault === "object") {
      outgoing.writeHead(fault.status, fault.headers).end("{}");
      return record(fault.status);
    }
    const passed = request(url + incoming.url, { method: incoming.method, headers: incoming.headers }, (reply) => {
      if (fault === "lose") outgoing.destroy();
      else reply.pipe(outgoing.writeHead(reply.statusCode ?? 500, reply.headers));
      record(reply.statusCode ?? 500);
    });
    incoming.pipe(passed.on("error", () => outgoing.destroy()));
  });
  return front;
}
