import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { formatGauge } from "../../src/model/budget.ts";
import { counted } from "../../src/model/text.ts";
import type { Status, TeamView } from "../../src/views/status.ts";
import { call } from "../data/api.ts";
import { moment, number } from "../data/format.ts";
import { Act } from "../parts/acts.tsx";
import { Chip, Meter, toneOf } from "../parts/marks.tsx";
import { AddCard } from "./add-card.tsx";
import { Checks } from "./checks.tsx";

export function RunnerSwitch({ view: { team, runners } }: { view: TeamView }): VNode {
  return runners.length > 0 ? (
    <Act key="stop" does={() => call("team.stop", { team })}>
      Stop runner
    </Act>
  ) : (
    <Act key="start" does={() => call("team.run", { team })}>
      Start runner
    </Act>
  );
}

function Progress({ tasks }: Pick<Status, "tasks">): VNode {
  const byStatus = Object.groupBy(tasks, ({ status }) => status);
  const order = ["done", "landing", "review", "running", "blocked", "interrupted", "failed"] as const;
  return (
    <div>
      <span>
        <b>{number(byStatus.done?.length ?? 0)}</b> of {number(tasks.length)} done
      </span>
      <span class="meter">
        {order.map((status) => (
          <i
            key={status}
            class={toneOf(status)}
            style={{ width: `${((byStatus[status]?.length ?? 0) / (tasks.length || 1)) * 100}%` }}
          />
        ))}
      </span>
    </div>
  );
}

function Gauges({ status: { tasks, budget, usage, mode } }: { status: Status }): VNode {
  return (
    <div class="gauges">
      <Progress tasks={tasks} />
      {budget.map((gauge, index) => {
        const rounded = gauge.measure === "minutes" ? { ...gauge, used: Math.round(gauge.used) } : gauge;
        const [used, limit] = formatGauge(rounded).split(" of ");
        return (
          <div key={index}>
            <span>
              {gauge.measure === "usd" && usage.costUsd === null && "at least "}
              <b>{used}</b> of {limit} {mode === "standing" && "today"}
            </span>
            <Meter gauge={gauge} />
          </div>
        );
      })}
      <p>
        {number(usage.tokens)} tokens{usage.costUsd === null && ", some with no known price"}
      </p>
    </div>
  );
}

export function Header({ status }: { status: Status }): VNode {
  const [adding, setAdding] = useState(false);
  const { team, goal, reason, branch, verified, outages, runners } = status;
  return (
    <header class="team">
      <div class="top">
        <div class="row">
          <h1>{team}</h1>
          <Chip state={status.status} />
          {verified && <Chip state="verified" />}
          {branch && <span class="id">{branch}</span>}
          {runners.length > 1 && <span class="dim">{counted(runners.length, "runner")}</span>}
        </div>
        <div class="row">
          <RunnerSwitch view={status} />
          <button type="button" class="main" onClick={() => setAdding(true)}>
            Add card
          </button>
        </div>
      </div>
      {goal && (
        <p class="goal" title={goal}>
          {goal}
        </p>
      )}
      <Gauges status={status} />
      {(status.check ?? status.quickCheck ?? status.setup) && <Checks status={status} />}
      {reason && (
        <p class={`banner ${toneOf(status.status)}`}>
          <b>{status.status}:</b> {reason}
        </p>
      )}
      {outages.map(({ provider, reason, until }) => (
        <p key={provider} class="banner tone-warn">
          <b>{provider}</b> is paused until {moment(until)}: {reason}
        </p>
      ))}
      {adding && <AddCard status={status} onClose={() => setAdding(false)} />}
    </header>
  );
}
