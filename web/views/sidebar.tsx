import type { VNode } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { connection } from "../data/access.ts";
import { useCell } from "../data/cell.ts";
import type { Needs } from "../data/needs.ts";
import { linkTo, place } from "../data/place.ts";
import { Dot } from "../parts/marks.tsx";

function Theme(): VNode {
  const [theme, setTheme] = useState(localStorage.getItem("theme") ?? "system");
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = theme;
    localStorage.setItem("theme", theme);
  }, [theme]);
  return (
    <select class="quiet" aria-label="Theme" value={theme} onChange={(event) => setTheme(event.currentTarget.value)}>
      <option value="system">System</option>
      <option value="light">Light</option>
      <option value="dark">Dark</option>
    </select>
  );
}

const linkWords = { live: "Live", connecting: "Connecting", away: "Out of touch", locked: "Locked" };

export function Sidebar({ needs, count }: { needs: Needs[]; count: number }): VNode {
  const link = useCell(connection);
  const { team: current, view } = useCell(place);
  const isAt = (page?: string): "page" | undefined => (!current && view === page ? "page" : undefined);
  return (
    <nav class="sidebar" aria-label="Teams">
      <p class="brand">
        <img src="/mark.svg" alt="" width={22} height={22} /> <span>Teamwright</span>
      </p>
      <a href={linkTo({})} aria-current={isAt()}>
        <span>Needs you</span> {count > 0 && <b class="badge">{count}</b>}
      </a>
      <a href={linkTo({ view: "new" })} aria-current={isAt("new")}>
        <span>New goal</span>
      </a>
      <a href={linkTo({ view: "stats" })} aria-current={isAt("stats")}>
        <span>Stats</span>
      </a>
      <h2>Teams</h2>
      <ul>
        {needs.map(({ view: { team, status }, count }) => (
          <li key={team}>
            <a
              href={linkTo({ team })}
              aria-current={team === current ? "page" : undefined}
              title={`${team}: ${status}`}
            >
              <Dot state={status} /> <span>{team}</span> {count > 0 && <small>{count}</small>}
            </a>
          </li>
        ))}
      </ul>
      <footer>
        <span class="row">
          <Dot state={link} /> <span class={`link-${link}`}>{linkWords[link]}</span>
        </span>
        <Theme />
      </footer>
    </nav>
  );
}
