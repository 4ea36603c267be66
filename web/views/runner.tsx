import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { literal } from "../../src/faces/text/layout.ts";
import type { TeamView } from "../../src/views/status.ts";
import { call } from "../data/api.ts";
import { awaitsConfirmation } from "../data/needs.ts";
import { Dialog } from "../parts/dialog.tsx";
import { ActionButton, type Fields, Form } from "../parts/form.tsx";

/** Starts or stops a team's runner. If the settings files have changed, it first asks whether to take them. */
export function RunnerSwitch({ view }: { view: TeamView }): VNode {
  const { team, runners, unconfirmed } = view;
  const [changes, setChanges] = useState<string[]>([]);
  const run = (): Promise<unknown> => call("team.run", { team, planOnly: unconfirmed === "planning" });
  async function start(): Promise<void> {
    const { changes } = await call("team.configure", { team });
    setChanges(changes);
    if (changes.length === 0) await run();
  }
  async function decide({ adopt }: Fields): Promise<void> {
    if (adopt) {
      // The files may have changed once more while the question was open.
      const now = (await call("team.configure", { team })).changes;
      if (now.length > 0 && now.join() !== changes.join()) return setChanges(now);
      await call("team.configure", { team, adopt: true });
    }
    await run();
    setChanges([]);
  }
  const confirms = awaitsConfirmation(view);
  return (
    <>
      {runners.length > 0 ? (
        <ActionButton key="stop" does={() => call("team.stop", { team })}>
          Stop runner
        </ActionButton>
      ) : (
        <ActionButton key="start" main={confirms} does={start}>
          {confirms ? "Confirm and start" : "Start runner"}
        </ActionButton>
      )}
      {changes.length > 0 && (
        <Dialog kind="sheet" title="The settings have changed" onClose={() => setChanges([])}>
          <Form class="fields" submit={decide}>
            <p>The project's files now differ from the copy that team {team} made of them:</p>
            <pre class="output">{literal(changes.join("\n"))}</pre>
            <footer>
              <button type="submit">Keep the team's copy</button>
              <button type="submit" name="adopt" value="yes" class="main">
                Take the changes
              </button>
            </footer>
          </Form>
        </Dialog>
      )}
    </>
  );
}
