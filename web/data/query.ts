import { useLayoutEffect, useState } from "preact/hooks";
import type { ActionName, InputOf, OutputOf } from "../../src/actions/index.ts";
import { messageOf } from "../../src/model/errors.ts";
import { callForText } from "./api.ts";
import { changed } from "./live.ts";

/** The last result stays while a later read fails. */
export interface Query<T> {
  data?: T;
  error?: string;
}

/** Spending and a runner's death emit no event, so each query is also polled. */
const POLL_MS = 2_000;
const LEAST_REST_MS = 60;

/** An action's result, read again whenever its team changes. */
export function useQuery<Name extends ActionName>(name: Name, input: InputOf<Name>): Query<OutputOf<Name>> {
  const key = JSON.stringify([name, input]);
  const [state, setState] = useState<Query<OutputOf<Name>> & { key?: string }>({});
  useLayoutEffect(() => {
    const { team } = input as { team?: string };
    let [due, stopped, shown, wake] = [true, false, "", (): void => {}];
    function onChange(which: string | null): void {
      due ||= which === null || team === undefined || which === team;
      if (due) wake();
    }
    async function read(): Promise<void> {
      try {
        const text = await callForText(name, input);
        if (!stopped && text !== shown) setState({ key, data: JSON.parse(text) });
        shown = text;
      } catch (error) {
        if (!stopped) setState((last) => ({ ...(last.key === key && last), key, error: messageOf(error) }));
        shown = "";
      }
    }
    async function keepReading(): Promise<void> {
      while (!stopped) {
        const start = performance.now();
        // A hidden page needs only the list of teams, for the count in its title.
        const wanted = due || !document.hidden || team === undefined;
        due = false;
        if (wanted) await read();
        // Resting for as long as the read took leaves the server time for others, however large the team.
        const took = performance.now() - start;
        await new Promise((resolve) => setTimeout(resolve, Math.max(LEAST_REST_MS, took)));
        if (due) continue;
        await new Promise<void>((resolve) => {
          wake = resolve;
          setTimeout(resolve, Math.max(POLL_MS, 30 * took));
        });
      }
    }
    changed.watchers.add(onChange);
    void keepReading();
    return () => {
      stopped = true;
      changed.watchers.delete(onChange);
    };
  }, [key]);
  return state.key === key ? state : {};
}
