import axe from "axe-core";
import type { Browser, Locator, Page } from "playwright-core";
import { afterAll, expect, onTestFinished, test } from "vitest";
import type { Teamwright } from "../../src/app.ts";
import { serve } from "../../src/faces/http/serve.ts";
import { buildBoard, launchBrowser, skipBrowser } from "../support/browser.ts";
import type { Project } from "../support/project.ts";
import { write } from "../support/repo.ts";

export const browserTest = test.skipIf(skipBrowser);
export const PHONE = { width: 375, height: 700 };

let browser: Promise<Browser> | undefined;
afterAll(async () => (await browser)?.close());

function sharedBrowser() {
  if (!browser) buildBoard();
  browser ??= launchBrowser();
  return browser;
}

/** Opens a link. The test fails if the page throws, breaks its policy, or asks anything of another server. */
export async function openLink(link: string, viewport = { width: 1440, height: 900 }) {
  const page = await (await sharedBrowser()).newPage({ viewport });
  page.setDefaultTimeout(120_000);
  const faults: string[] = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (line) => /Content Security|Trusted/.test(line.text()) && faults.push(line.text()));
  page.on("request", (sent) => sent.url().startsWith(`${new URL(link).origin}/`) || faults.push(sent.url()));
  onTestFinished(async ({ task }) => {
    if (task.result?.state === "fail") console.error(`The page showed:\n${await page.locator("body").innerText()}`);
    await page.close();
    expect(faults).toEqual([]);
  });
  await page.goto(link);
  return page;
}

/** Serves a board until the test ends, and then stops the runners that the page has started. */
export async function linkTo(app: Teamwright) {
  const server = await serve(app, { port: 0 });
  onTestFinished(async () => {
    await server.close();
    for (const { team, runners } of await app.call("team.list", {}))
      if (runners.some(({ pid }) => pid !== process.pid)) await app.call("team.stop", { team });
  });
  return server.link;
}

export async function visit(app: Teamwright, place = "#team=t", viewport?: typeof PHONE) {
  await sharedBrowser();
  return openLink((await linkTo(app)) + place, viewport);
}

type Scope = Page | Locator;
export const button = (scope: Scope, name: string) => scope.getByRole("button", { name, exact: true });
export const field = (scope: Scope, name: string) => scope.getByLabel(name, { exact: true });
export const region = (scope: Scope, name: string) => scope.getByRole("region", { name, exact: true });
export const card = (page: Page, column: string, title: string) =>
  region(page, column).getByRole("link", { name: title });
export const press = (scope: Scope, name: string) => button(scope, name).click();
export const follow = (scope: Scope, name: string) => scope.getByRole("link", { name, exact: true }).click();
export const shown = (scope: Scope, text: string | RegExp) =>
  scope.getByText(text).filter({ visible: true }).first().waitFor();

/** Fails on what axe rates serious or critical, and on anything that is wider than the screen. */
export async function expectUsable(page: Page, where: string) {
  await page.getByText("Loading…").first().waitFor({ state: "detached" });
  if (!(await page.evaluate("'axe' in window"))) await page.evaluate(axe.source);
  // Listing the elements that pass would take most of the time.
  const { violations } = await page.evaluate<axe.AxeResults>("axe.run({ resultTypes: ['violations'] })");
  const serious = violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .flatMap(({ id, nodes }) =>
      nodes.slice(0, 3).map(({ html, failureSummary }) => `${id}: ${html} ${failureSummary}`),
    );
  expect.soft(serious, where).toEqual([]);
  const spilling = await page
    .locator("html, main, dialog, .pane:not(.compare)")
    .evaluateAll((all) => all.filter((one) => one.scrollWidth > one.clientWidth).map((one) => one.className));
  expect.soft(spilling, where).toEqual([]);
}

/** Takes a task over, and submits these files as its work. */
export async function submitFiles(p: Project, id: string, files: Record<string, string>) {
  const { workspace } = await p.call("task.take", { id });
  write(workspace, files);
  await p.call("task.submit", { id, summary: "Done." });
}
