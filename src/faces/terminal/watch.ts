import type { Teamwright } from "../../app.ts";
import { type Dashboard, readDashboard } from "../../views/dashboard.ts";
import type { AskView } from "../../views/status.ts";
import { drawTask } from "../text/tasks.ts";
import { AskPage } from "./ask.ts";
import { display, type View } from "./display.ts";
import { Footer } from "./footer.ts";
import { type Keys, runKey } from "./keys.ts";
import { Overview, TASKS_AHEAD } from "./overview.ts";
import { type Controls, type Page, textPage } from "./page.ts";
import type { Subject } from "./sections.ts";
import { byHandKeys, steeringKeys } from "./steer.ts";
import { bold, paint } from "./style.ts";
import { TRANSCRIPT_POLL_MS, TranscriptPage } from "./transcript.ts";

interface WatchOptions {
  signal: AbortSignal;
  /** What Ctrl+C does, where the team runs in this process. Without it, Ctrl+C ends the view. */
  interrupt?: (() => void) | undefined;
}

/** Shows a team live, until `signal` is aborted or the user quits. */
export async function watchTeam(app: Teamwright, team: string, { signal, interrupt }: WatchOptions): Promise<void> {
  const quit = new AbortController();
  const dashboard = await look(app, team, TASKS_AHEAD);
  const controls = { app, team: dashboard.team, footer: new Footer() };
  const view = new TeamScreen(controls, dashboard, () => quit.abort(), interrupt);
  await display(app.installation.store, dashboard.team, view, AbortSignal.any([signal, quit.signal]));
}

function look({ installation: { store, home } }: Teamwright, team: string, tasks: number): Promise<Dashboard> {
  return store.read((reader) => readDashboard(reader, team, home, tasks));
}

/** Cost and clocks move without an event, so a team at work is read again this often. */
const BUSY_POLL_MS = 1_000;

/** The overview, or the page that has been opened from it. */
class TeamScreen implements View {
  readonly footer: Footer;
  readonly #controls: Controls;
  readonly #overview: Overview;
  readonly #quit: () => void;
  readonly #interrupt: (() => void) | undefined;
  #dashboard: Dashboard;
  #open: { subject: Subject | undefined; page: Page } | undefined;

  constructor(controls: Controls, dashboard: Dashboard, quit: () => void, interrupt: (() => void) | undefined) {
    this.footer = controls.footer;
    this.#controls = controls;
    this.#dashboard = dashboard;
    this.#overview = new Overview(dashboard);
    this.#quit = quit;
    this.#interrupt = interrupt;
  }

  async refresh(): Promise<number | null> {
    const dashboard = await look(this.#controls.app, this.#controls.team, this.#overview.tasksWanted);
    this.#dashboard = dashboard;
    this.#overview.update(dashboard);
    const subject = this.#open?.subject;
    if (subject?.kind === "ask" && !this.#askOf(subject)) this.#open = undefined;
    await this.#open?.page.refresh?.();
    const { runners, members, checks, outages } = dashboard;
    if (runners.length > 0 && this.#open?.page instanceof TranscriptPage) return TRANSCRIPT_POLL_MS;
    const busy = runners.length > 0 && (checks.length > 0 || members.some(({ status }) => status === "working"));
    return busy || outages.length > 0 ? BUSY_POLL_MS : null;
  }

  draw(width: number, height: number): string[] {
    const { length } = this.#dashboard.asks;
    const hidden = length > 0 && this.#open && this.#open.subject?.kind !== "ask";
    const reminder = hidden ? [bold(paint("yellow", ` Needs you (${length}): press a`))] : [];
    const below = [...reminder, ...this.footer.draw(width, this.#keys())];
    return [...(this.#open?.page ?? this.#overview).draw(width, height - below.length), ...below];
  }

  interrupt(): void {
    if (this.#interrupt) this.footer.say("Saving all work. A second Ctrl+C leaves at once.");
    (this.#interrupt ?? this.#quit)();
  }

  press(key: string): void {
    if (this.footer.press(key) || runKey(this.#keys(), key)) return;
    (this.#open?.page.pager ?? this.#overview).press(key);
  }

  /** What works at the moment, in the order of the hints. */
  #keys(): Keys {
    const page = this.#open?.page;
    const subject = this.#open?.subject ?? this.#overview.selected;
    const { asks, taken, branch } = this.#dashboard;
    const [ask] = this.#open?.subject?.kind === "ask" ? [] : asks;
    const task = subject?.kind === "task" ? subject.id : this.#askOf(subject)?.task;
    const showText = (text: string): void =>
      // With no margin, a path that is wrapped can still be copied whole.
      this.#show(subject?.kind === "ask" ? undefined : subject, textPage(text, "end", ""));
    const byHand = byHandKeys(this.#controls, task ? { id: task, isTaken: taken.includes(task) } : undefined, showText);
    const steering = steeringKeys(this.#controls, subject);
    const open = (one: Subject): void => this.#show(one, this.#pageFor(one));
    const back = (): void => {
      this.#open = undefined;
    };
    const transcript = subject &&
      subject.kind !== "ask" && {
        key: "t",
        hint: subject.kind === "task" && !(page instanceof TranscriptPage) && "transcript",
        run: () => this.#show(subject, new TranscriptPage(this.#controls, subject)),
      };
    return [
      ...(page?.keys() ?? [
        { key: "↑↓", hint: "move" },
        { key: "enter", hint: "open", run: () => subject && open(subject) },
      ]),
      transcript,
      ask && { key: "a", hint: !page && "asks", run: () => open({ kind: "ask", id: ask.id }) },
      ...(page instanceof AskPage ? withoutHints(steering) : steering),
      page && { key: "esc", hint: "back", run: back },
      page ? { key: "q", run: back } : { key: "q", hint: this.#interrupt ? "hide" : "quit", run: this.#quit },
      ...(branch === null ? withoutHints(byHand) : byHand),
    ];
  }

  #askOf(subject: Subject | undefined): AskView | undefined {
    return this.#dashboard.asks.find(({ id }) => subject?.kind === "ask" && id === subject.id);
  }

  #show(subject: Subject | undefined, page: Page): void {
    this.#open = { subject, page };
  }

  #pageFor(subject: Subject): Page {
    const { app, team } = this.#controls;
    const ask = this.#askOf(subject);
    if (ask) return new AskPage(this.#controls, ask);
    if (subject.kind !== "task") return new TranscriptPage(this.#controls, subject);
    return textPage("", "start", " ", () => app.call("task.show", { team, id: subject.id }).then(drawTask));
  }
}

function withoutHints(keys: Keys): Keys {
  return keys.map((one) => one && { ...one, hint: false });
}
