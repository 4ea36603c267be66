import { matchesKey } from "@earendil-works/pi-tui";
import type { Teamwright } from "../../app.ts";
import { type Dashboard, readDashboard } from "../../views/dashboard.ts";
import { AskPage } from "./ask.ts";
import { byHandHints, type Target, workByHand } from "./by-hand.ts";
import { display, type View } from "./display.ts";
import { Footer } from "./footer.ts";
import { Overview, TASKS_AHEAD } from "./overview.ts";
import type { Desk, Page } from "./page.ts";
import type { Subject } from "./sections.ts";
import { steer, steeringHints } from "./steer.ts";
import { bold, type Hints, paint } from "./style.ts";
import { TaskPage, TextPage } from "./task.ts";
import { TRANSCRIPT_POLL_MS, TranscriptPage } from "./transcript.ts";

export interface WatchOptions {
  signal: AbortSignal;
  /** What Ctrl+C does, where the team runs in this process. Without it, Ctrl+C ends the view. */
  interrupt?: (() => void) | undefined;
}

/** Shows a team live, until `signal` is aborted or the user quits. */
export async function watchTeam(app: Teamwright, team: string, { signal, interrupt }: WatchOptions): Promise<void> {
  const quit = new AbortController();
  const dashboard = await look(app, team, TASKS_AHEAD);
  const view = new TeamScreen(
    { app, team: dashboard.team, footer: new Footer() },
    dashboard,
    () => quit.abort(),
    interrupt,
  );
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
  readonly #desk: Desk;
  readonly #overview: Overview;
  readonly #quit: () => void;
  readonly #interrupt: (() => void) | undefined;
  #dashboard: Dashboard;
  #open: { subject: Subject | undefined; page: Page } | undefined;

  constructor(desk: Desk, dashboard: Dashboard, quit: () => void, interrupt: (() => void) | undefined) {
    this.footer = desk.footer;
    this.#desk = desk;
    this.#dashboard = dashboard;
    this.#overview = new Overview(dashboard);
    this.#quit = quit;
    this.#interrupt = interrupt;
  }

  async refresh(): Promise<number | null> {
    const dashboard = await look(this.#desk.app, this.#desk.team, this.#overview.tasksWanted);
    this.#dashboard = dashboard;
    this.#overview.update(dashboard);
    const subject = this.#open?.subject;
    if (subject?.kind === "ask" && !dashboard.asks.some(({ id }) => id === subject.id)) this.#open = undefined;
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
    const below = [...reminder, ...this.footer.draw(width, this.#hints())];
    return [...(this.#open?.page ?? this.#overview).draw(width, height - below.length), ...below];
  }

  interrupt(): void {
    if (this.#interrupt) this.footer.say("Saving all work. A second Ctrl+C leaves at once.");
    (this.#interrupt ?? this.#quit)();
  }

  press(key: string): void {
    if (this.footer.press(key)) return;
    const subject = this.#subject();
    const [ask] = this.#dashboard.asks;
    if (steer(this.#desk, subject, key)) return;
    const showText = (text: string): void => {
      this.#open = { subject: subject?.kind === "ask" ? undefined : subject, page: new TextPage(text) };
    };
    if (workByHand(this.#desk, this.#target(), key, showText)) return;
    if (this.#open && (matchesKey(key, "escape") || matchesKey(key, "q"))) this.#open = undefined;
    else if (matchesKey(key, "q")) this.#quit();
    else if (matchesKey(key, "a") && ask && this.#open?.subject?.kind !== "ask")
      this.#show({ kind: "ask", id: ask.id });
    else if (matchesKey(key, "enter") && subject && !this.#open) this.#show(subject);
    else if (matchesKey(key, "t") && subject && subject.kind !== "ask")
      this.#open = { subject, page: new TranscriptPage(this.#desk, subject) };
    else (this.#open?.page ?? this.#overview).press(key);
  }

  #subject(): Subject | undefined {
    return this.#open?.subject ?? this.#overview.selected;
  }

  /** The task that is selected, or that the selected ask is about. */
  #target(): Target {
    const subject = this.#subject();
    const ask = subject?.kind === "ask" ? this.#dashboard.asks.find(({ id }) => id === subject.id) : undefined;
    const id = subject?.kind === "task" ? subject.id : ask?.task;
    return id ? { id, isTaken: this.#dashboard.taken.includes(id) } : undefined;
  }

  #show(subject: Subject): void {
    const { kind, id } = subject;
    const ask = kind === "ask" && this.#dashboard.asks.find((other) => other.id === id);
    if (ask) this.#open = { subject, page: new AskPage(this.#desk, ask) };
    else if (kind === "task") this.#open = { subject, page: new TaskPage(this.#desk, id) };
    else this.#open = { subject, page: new TranscriptPage(this.#desk, subject) };
  }

  #hints(): Hints {
    const subject = this.#subject();
    const page = this.#open?.page;
    const ofTask: Hints = subject?.kind === "task" && !(page instanceof TranscriptPage) ? [["t", "transcript"]] : [];
    const steering = page instanceof AskPage ? [] : steeringHints(subject);
    const byHand = this.#dashboard.branch === null ? [] : byHandHints(this.#target());
    if (page) return [...page.hints(), ...ofTask, ...steering, ["esc", "back"], ...byHand];
    const asks: Hints = this.#dashboard.asks.length > 0 ? [["a", "asks"]] : [];
    return [
      ["↑↓", "move"],
      ["enter", "open"],
      ...ofTask,
      ...asks,
      ...steering,
      ["q", this.#interrupt ? "hide" : "quit"],
      ...byHand,
    ];
  }
}
