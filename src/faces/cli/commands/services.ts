import type { Command } from "commander";
import { command, handler, lazyHandler, teamCommand } from "../command.ts";
import { say } from "../output.ts";
import { untilStopped } from "../signals.ts";
import { filled, wholeNumber } from "../values.ts";

export function declare(program: Command): void {
  command(
    program,
    "serve",
    "Serve the web board and the HTTP API, on this machine only. It prints a link with a token, and carries mail to other installations. A signal ends it with status 0. See docs/watching.md and docs/machines.md",
  )
    .option("--port <n>", "the port; 0 takes any that is free (default: 7420)", wholeNumber(0, 65_535))
    .option("--socket <path>", "a Unix socket, in place of a port", filled)
    .action(
      handler<{ port?: number; socket?: string }>(async ({ open, show, options }) => {
        const app = await open();
        const stopped = untilStopped();
        const server = await (await import("../../http/serve.ts")).serve(app, options);
        const { link, url, token } = server;
        show({ link, url, token }, () => link);
        if (process.platform === "darwin" && options.socket === undefined)
          say("If Safari cannot find that host, put 127.0.0.1 in its place, or use Chrome or Firefox.");
        const { relayMail } = await import("../../bridge/relay.ts");
        await relayMail(app, null, stopped).finally(server.close);
      }),
    );

  command(
    program,
    "mcp",
    "Serve a lead's tools to your own agent, over MCP on stdio. See docs/teams.md#over-mcp",
  ).action(handler(async ({ open }) => (await import("../../mcp/server.ts")).serveMcp(await open())));

  teamCommand(program, "pane <member>", "Follow one member, inside its pane", { hidden: true }).action(
    lazyHandler("showPane", () => import("../../panes/pane.ts")),
  );
}
