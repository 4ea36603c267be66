import type { VNode } from "preact";
import { dollars } from "../../src/faces/text/layout.ts";
import { counted } from "../../src/model/text.ts";
import { moment } from "../data/format.ts";
import type { Needs } from "../data/needs.ts";
import { linkTo } from "../data/place.ts";
import { Ask } from "../parts/ask.tsx";
import { Chip, Empty } from "../parts/marks.tsx";
import { TeamNeeds } from "./needs.tsx";

/** All that waits for a person, oldest first, and every team. */
export function Home({ needs }: { needs: Needs[] }): VNode {
  const teams = needs.map(({ view }) => view);
  const asks = teams.flatMap(({ asks }) => asks).sort((a, b) => Number(a.id) - Number(b.id));
  return (
    <div class="pane home">
      <h1>Needs you</h1>
      {asks.map((ask) => (
        <Ask key={ask.id} ask={ask} />
      ))}
      <ul class="rows items">
        {needs.map((one) => (
          <TeamNeeds key={one.view.team} needs={one} />
        ))}
      </ul>
      {needs.every(({ count }) => count === 0) && (
        <Empty title="Nothing needs you">Questions, permissions, reviews and failures from every team come here.</Empty>
      )}
      <h2>Teams</h2>
      {teams.length === 0 && (
        <Empty title="No team yet">
          <a href={linkTo({ view: "new" })}>Give a team its first goal</a>
        </Empty>
      )}
      <ul class="rows teams">
        {needs.map(({ view: { team, status, goal, folder, taskCount, usage, createdAt }, standstill }) => (
          <li key={team}>
            <a href={linkTo({ team })}>
              <span class="stack">
                <b>{team}</b>
                <span class="dim">{goal || folder}</span>
              </span>
              <Chip state={standstill === "plan" ? "waiting" : status} />
              <span class="dim">{counted(taskCount, "task")}</span>
              <span class="dim">{dollars(usage)}</span>
              <time>{moment(createdAt)}</time>
            </a>
          </li>
        ))}
      </ul>
    </div>
  );
}
