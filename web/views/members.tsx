import type { VNode } from "preact";
import { CHECK } from "../../src/model/names.ts";
import type { MemberView, Status } from "../../src/views/status.ts";
import { call } from "../data/api.ts";
import { linkOver } from "../data/place.ts";
import { closePanel, Dialog } from "../parts/dialog.tsx";
import { ActionButton } from "../parts/form.tsx";
import { Chip, Facts, Name } from "../parts/marks.tsx";
import { Transcript } from "../parts/transcript.tsx";
import { Compose, MailWith } from "./mail.tsx";
import type { ViewProps } from "./view.ts";

function roleOf({ role, profile, caller }: MemberView): string {
  return [caller ? `${role} of ${caller}` : role, profile !== role && profile].filter(Boolean).join(", ");
}

function whereOf({ outside, host, pane }: MemberView): string {
  return outside ? "outside" : [host, pane && `${pane.backend} ${pane.pane}`].filter(Boolean).join(", ");
}

export function Members({ status }: ViewProps): VNode {
  const { members, runners, check, setup, workers, permissions, folder } = status;
  const sorted = members.toSorted((a, b) => Number(a.status === "stopped") - Number(b.status === "stopped"));
  return (
    <div class="pane">
      <ul class="rows members">
        {sorted.map((member) => (
          <li key={member.name}>
            <a href={linkOver({ member: member.name })}>
              <span class="stack">
                <Name name={member.name} color={member.color} />
                <span class="dim">{roleOf(member)}</span>
              </span>
              <Chip state={member.status} />
              <span class="stack">
                <span>{pendingOf(member) ?? member.activity ?? member.reason}</span>
                <span class="id">{member.task}</span>
              </span>
              <span class="stack">
                <span>{whereOf(member)}</span>
                <span class="dim">{[member.agent, member.permissions].filter(Boolean).join(", ")}</span>
              </span>
            </a>
          </li>
        ))}
      </ul>
      <Facts
        of={{
          Runners: runners.map(({ host, pid }) => `${host} (pid ${pid})`).join(", ") || "none",
          Workers:
            runners.length > 1
              ? `up to ${workers} for each runner, unless it has a number of its own`
              : `up to ${workers}`,
          Permissions: permissions,
          Folder: <code>{folder}</code>,
          Setup: setup && <code>{setup}</code>,
          Check: check && (
            <>
              <code>{check}</code> <a href={linkOver({ member: CHECK })}>Show its output</a>
            </>
          ),
        }}
      />
    </div>
  );
}

/** What has been asked of a member and has not happened yet. */
function pendingOf({ status, wish, shutdownBy }: MemberView): string | null {
  if (status === "stopped") return null;
  if (wish === "cancel") return "Its turn is being cancelled.";
  if (wish !== null) return "It is shutting down.";
  return shutdownBy === null ? null : "It has been asked to shut down.";
}

/** Both buttons always keep their places, so that a second click cannot land on the other one. */
function MemberActions({ team, member }: { team: string; member: MemberView }): VNode {
  const { name, status, wish, shutdownBy, reason } = member;
  const isInTurn = status === "working" || status === "waiting";
  const isLeaving = status === "stopped" || shutdownBy !== null || wish === "leave" || wish === "kill";
  return (
    <div class="row wrap acts">
      <ActionButton off={isLeaving} does={() => call("member.shutdown", { team, name })}>
        Ask to shut down
      </ActionButton>
      <ActionButton off={!isInTurn || wish === "cancel"} does={() => call("member.cancel", { team, name })}>
        Cancel turn
      </ActionButton>
      <output class="dim">
        {status === "stopped" ? `It has stopped${reason ? `: ${reason}` : ""}.` : pendingOf(member)}
      </output>
    </div>
  );
}

export function MemberPanel({ status: { team, members }, name }: { status: Status; name: string }): VNode {
  const member = members.find((member) => member.name === name);
  const above = member && (
    <>
      <Chip state={member.status} />{" "}
      <span class="dim">{[roleOf(member), whereOf(member)].filter(Boolean).join(" · ")}</span>
    </>
  );
  return (
    <Dialog
      kind="panel"
      title={name.startsWith(CHECK) ? "The check's output" : name}
      above={above}
      onClose={closePanel}
    >
      {member && <MemberActions team={team} member={member} />}
      <Transcript team={team} of={name} />
      {member && <MailWith team={team} member={member} />}
      {member && <Compose team={team} to={name} />}
    </Dialog>
  );
}
