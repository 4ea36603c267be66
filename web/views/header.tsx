import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { plain } from "../../src/faces/text/layout.ts";
import { formatGauge } from "../../src/model/budget.ts";
import { checkSubject } from "../../src/model/checks.ts";
import { pullInWords } from "../../src/model/forge.ts";
import { counted } from "../../src/model/text.ts";
import { formatDuration } from "../../src/model/time.ts";
import type { CheckView } from "../../src/views/checks.ts";
import type { Status } from "../../src/views/status.ts";
import { call } from "../data/api.ts";
import { moment, number } from "../data/format.ts";
import { awaitsConfirmation, useDismissed } from "../data/needs.ts";
import { linkOver } from "../data/place.ts";
import type { Fields } from "../parts/form.tsx";
import { Chip, Meter, toneOf } from "../parts/marks.tsx";
import { Field, SheetButton } from "../parts/sheet.tsx";
import { RunnerSwitch } from "./runner.tsx";
import { AddCard } from "./task-forms.tsx";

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

/** A link to the forge. Its address comes from another server, so it is followed only if it is a web address. */
function ForgeLink({ url, children }: { url: string; children: string }): VNode {
  return (
    <a href={/^https?:/.test(url) ? url : undefined} target="_blank" rel="noreferrer">
      {children}
    </a>
  );
}

export function Header({ status, warnings }: { status: Status; warnings: string[] }): VNode {
  const { team, goal, reason, branch, base, tip, verified, accepted, outages, runners, pr, issue } = status;
  const dismissed = useDismissed();
  const isUnconfirmed = awaitsConfirmation(status);
  return (
    <header class="team">
      <div class="top">
        <div class="row wrap">
          <h1>{team}</h1>
          <Chip state={isUnconfirmed ? "waiting" : status.status} />
          {verified && (tip === null || tip !== base) && <Chip state="verified" />}
          {accepted !== null && <Chip state={accepted ? "accepted" : "not accepted"} />}
          {branch && <span class="id">{branch}</span>}
          {issue && <ForgeLink url={issue.url}>{`Issue #${issue.number}`}</ForgeLink>}
          {runners.length > 1 && <span class="dim">{counted(runners.length, "runner")}</span>}
        </div>
        <div class="row">
          <RunnerSwitch view={status} />
          <Budget status={status} />
          <AddCard status={status} />
        </div>
      </div>
      {goal && (
        <p class="goal" title={goal}>
          {goal}
        </p>
      )}
      <Gauges status={status} />
      {(status.check ?? status.quickCheck ?? status.setup) && <Checks status={status} />}
      {pr && (
        <p>
          <ForgeLink url={pr.url}>{`Pull request #${pr.number}`}</ForgeLink>: {pullInWords(pr)}.{" "}
          {pr.trouble && <span class="dim">The last look at it failed: {plain(pr.trouble)}</span>}
        </p>
      )}
      {reason && !isUnconfirmed && (
        <p class={`banner ${toneOf(status.status)}`}>
          <b>{status.status}:</b> {reason}
        </p>
      )}
      {outages.map(({ provider, reason, until }) => (
        <p key={provider} class="banner tone-warn">
          <b>{provider}</b> is paused until {moment(until)}: {reason}
        </p>
      ))}
      {warnings.map((warning) => (
        <p key={warning} class="banner row spread tone-warn">
          <span>{plain(warning)}</span>
          <button type="button" class="quiet" onClick={() => dismissed.add(team, warning)}>
            Dismiss
          </button>
        </p>
      ))}
    </header>
  );
}

const labels = { usd: "Dollars", tokens: "Tokens", turns: "Turns", minutes: "Minutes" };

function Budget({ status: { team, budget, mode } }: { status: Status }): VNode {
  const limits = new Map<string, number>(budget.flatMap((one) => (one.unpriced ? [] : [[one.measure, one.limit]])));
  function save(fields: Fields): Promise<unknown> {
    const typed = Object.entries(fields).map(([measure, text]) => [measure, Number(text)] as const);
    if (typed.some(([, limit]) => !(limit > 0))) throw new Error("A limit must be a number above 0, such as 2.5.");
    return call("team.configure", { team, options: { budget: Object.fromEntries(typed) } });
  }
  const note = mode === "standing" ? "For each day." : "For the team's whole life.";
  return (
    <SheetButton label="Budget" title="Budget" verb="Save" draft={`budget ${team}`} note={note} submit={save}>
      <div class="pair">
        {Object.entries(labels).map(([measure, label]) => (
          <Field key={measure} label={label} name={measure} initial={limits.get(measure)} placeholder="As it is" />
        ))}
      </div>
    </SheetButton>
  );
}

/** The checks that are running. The line keeps its height without any, so that the page does not jump at each check. */
function Checks({ status: { checks } }: { status: Status }): VNode {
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
