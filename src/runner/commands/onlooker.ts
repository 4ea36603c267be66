import { type Action, perform } from "../../actions/action.ts";
import type { Session } from "../../actions/context.ts";
import { actions } from "../../actions/index.ts";
import { CHECK } from "../../model/names.ts";
import { mailForModel } from "../../views/mail.ts";
import type { Runner } from "../context.ts";

/** A token for the `teamwright` command inside `setup` or a check, which may look at the board and change nothing. */
export function admitOnlooker(
  { installation, team, gateway }: Runner,
  folder: string,
): { token: string; revoke(): void } {
  const session: Session = {
    team: team.name,
    rights: "read-only",
    profile: null,
    proposing: false,
    ticket: null,
    workspace: null,
    folder,
    env: {},
    hops: 0,
    waitMs: 0,
    readMail: mailForModel,
    submitsAs() {},
    hasEdits: async () => false,
    wait: (_, work) => work(),
  };
  const actor = { role: "check", name: CHECK, session } as const;
  return gateway.admit((name, input, signal) =>
    perform(actions[name] as Action, { ...installation, actor, signal }, input),
  );
}
