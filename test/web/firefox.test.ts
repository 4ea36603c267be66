import { launch, type Page } from "puppeteer-core";
import { expect, onTestFinished, test, vi } from "vitest";
import { buildBoard, pathOf } from "../support/browser.ts";
import { scratch } from "../support/repo.ts";
import { type Hands, mainPath } from "./main-path.ts";

// Playwright needs commands that Firefox ESR lacks, so Puppeteer drives it, over WebDriver BiDi.

const executablePath = pathOf("firefox-esr");
const PATIENCE = { timeout: 120_000, interval: 250 };

/** Opens a link in a Firefox that has a home of its own, no proxy and no DNS. */
async function openInFirefox(link: string) {
  const browser = await launch({
    browser: "firefox",
    executablePath: executablePath ?? "firefox-esr",
    env: { PATH: process.env.PATH, HOME: scratch() },
    extraPrefsFirefox: { "network.proxy.type": 0, "network.dns.disabled": true },
    defaultViewport: { width: 1440, height: 900 },
    timeout: PATIENCE.timeout,
  });
  const faults: unknown[] = [];
  onTestFinished(async () => {
    await browser.close();
    expect(faults).toEqual([]);
  });
  const page = await browser.newPage();
  page.on("pageerror", (error) => faults.push(error));
  await page.goto(link, { timeout: PATIENCE.timeout });
  return page;
}

function handsOn(page: Page): Hands {
  const control = (role: string, name: string) =>
    page.locator(`::-p-aria([name="${name}"][role="${role}"])`).setTimeout(PATIENCE.timeout);
  return {
    press: (name) => control("button", name).click(),
    follow: (name) => control("link", name).click(),
    fill: (label, text) => control("textbox", label).fill(text),
    see: (text) =>
      vi.waitFor(async () => expect(await page.evaluate("document.body.innerText")).toContain(text), PATIENCE),
  };
}

// In CI a missing Firefox fails the test.
test.skipIf(!executablePath && !process.env.CI)("in Firefox, a typed goal becomes a merged result", async () => {
  buildBoard();
  await mainPath(async (link) => handsOn(await openInFirefox(link)));
});
