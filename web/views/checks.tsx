import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { checkSubject } from "../../src/model/checks.ts";
import { formatDuration } from "../../src/model/time.ts";
import type { CheckView } from "../../src/views/checks.ts";
import type { Status } from "../../src/views/status.ts";
import { linkOver } from "../data/place.ts";

/** The checks that are running. The line keeps its height without any, so that the page does not jump at each check. */
export function Checks({ status: { checks } }: { status: Status }): VNode {
  return (
    <p class="checks">
      {checks.map((check) => (
        <RunningCheck key={check.workspace} check={check} />
      ))}
    </p>
  );
}

function RunningCheck({ check }: { check: CheckView }): VNode {
  const { workspace, command, host, startedAt, waiting } = check;
  const [, tick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => tick((ticks) => ticks + 1), 1_000);
    return () => clearInterval(timer);
  }, []);
  return (
    <span title={`${command} on ${host}`}>
      <a href={linkOver({ member: workspace })}>Checking {checkSubject(check)}</a> for{" "}
      {formatDuration(Math.max(0, Date.now() - startedAt))}
      {waiting.length > 0 && <span class="dim">, then {waiting.join(", ")}</span>}
    </span>
  );
}
