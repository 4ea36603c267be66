import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { Lexer } from "marked";
import { expect, test } from "vitest";
import { siteOf } from "../../src/actions/forge/site.ts";
import { addressOf, compareLink, pageOf } from "../../src/forge/address.ts";
import { newBody, updatedBody } from "../../src/forge/body.ts";
import { apiAddresses } from "../../src/forge/github.ts";
import { findLogin } from "../../src/forge/login.ts";
import { asksNothing, markOf, withMark } from "../../src/forge/thread.ts";
import { criteriaIn, fenced, visibleText } from "../../src/forge/visible.ts";
import { openRepository } from "../../src/git/repository.ts";
import { git, makeRepo, scratch } from "../support/repo.ts";

const asTags = (text: string) => String.fromCodePoint(...[...text].map((letter) => 0xe0000 + letter.charCodeAt(0)));

test.each([
  "Shown <!-- HIDDEN --> text",
  "Shown text\n\n<!--\n\nHIDDEN\n\n-->",
  "Shown text\n\n<!-- HIDDEN, and never closed",
  "Shown text\n\n[//]: # (HIDDEN)",
  "Shown text\n\n[^1]: HIDDEN in a footnote",
  'Shown [text](https://example.invalid "HIDDEN")',
  "Shown text [](https://example.invalid/HIDDEN) ![HIDDEN](a.png)",
  "Shown text [\u200b](https://example.invalid/HIDDEN) [&#8203;](https://example.invalid/HIDDEN)",
  "Shown text [![](dot.png)](https://example.invalid/HIDDEN)",
  "Shown text\n\n```mermaid\ngraph TD\n%% HIDDEN\nA --> B\n```",
  "Shown text <ruby><rp>HIDDEN</rp></ruby>",
  '<p title="a > HIDDEN">Shown text</p>',
  'Shown <img alt="HIDDEN"> text <script>HIDDEN</script>',
  "> - Shown <!-- HIDDEN --> text",
  "| Shown |\n|---|\n| text | HIDDEN |",
  "```js HIDDEN\nShown text\n```",
  `Sh\u200bown\u202e text${asTags("HIDDEN")}`,
])("an agent gets only what the page shows of %j", (markdown) => {
  expect(visibleText(markdown)).toMatch(/Shown\s+text/);
  expect(visibleText(markdown)).not.toMatch(/HIDDEN|[^\n -~]/);
});

test("code is kept as it is, also where it looks like a comment", () => {
  const markdown = "Use `<!-- a -->` & `List<T>` if a < b:\n\n```html\n<!-- b -->\n```\n\n1. One\n   - [ ] Two";
  expect(visibleText(markdown.replaceAll("\n", "\r\n"))).toBe(markdown);
});

test("a link that a reader can see keeps its address", () => {
  expect(visibleText("See [the docs](https://example.invalid/a).")).toBe("See the docs (https://example.invalid/a).");
});

test("no log can close the fence around it", async () => {
  const log = fc.array(fc.constantFrom("`", "```", "\n", "~~~", "order", " ")).map((parts) => parts.join(""));
  const staysInside = (text: string) => void expect(Lexer.lex(fenced(text)).map(({ type }) => type)).toEqual(["code"]);
  await fc.assert(fc.property(log, staysInside), { seed: 18 });
});

test("criteria are the items under a heading that announces them, and the open boxes", () => {
  const body =
    "Steps:\n\n- Run it\n\n**Done when:**\n\n1. It works\n\n## More\n\n- [x] I searched\n- [ ] It is fast\n- Aside";
  expect(criteriaIn(visibleText(body))).toEqual(["It works", "It is fast"]);
});

test("thanks ask nothing, and anything more is read", () => {
  const thanks = ["Thanks!", "LGTM 👍", "Looks good to me, thank you very much", "+1", ""];
  expect([...thanks, "Thanks, but rename it", "ok?", "Not great", "请修改"].filter(asksNothing)).toEqual(thanks);
});

test("a person who quotes Teamwright's comment is still heard", () => {
  const own = withMark("Done.", "key");
  expect([markOf(`${own}\r\n`), markOf(`${own.replace(/^/gm, "> ")}\n\nNo.`), markOf(`${own}\n\nNo.`)]).toEqual([
    "key",
    null,
    null,
  ]);
});

test("a body keeps what people wrote, whatever the template", () => {
  const [old, parts] = [
    { report: "OLD", checks: "OLD" },
    { report: "$& report", checks: "checks" },
  ];
  for (const template of ["", "Plain words", "<!--\n## Summary\n-->\n## Tests", "## What changed\n## Testing\nWords"])
    expect(updatedBody(newBody(template, old, "t"), parts, "t")).toBe(newBody(template, parts, "t"));
  expect(newBody("<!--\n## Summary\n-->", parts, "t")).toMatch(/report.*<!--\n## Summary\n-->$/s);
  expect(updatedBody("By hand", parts, "t")).toMatch(/^By hand\n.*\$& report/s);
});

test("a remote's page is found behind an SSH alias, and a fork's link leads upstream", async () => {
  const [root, HOME] = [makeRepo({ a: "" }), scratch()];
  mkdirSync(join(HOME, ".ssh"));
  const hosts = { "github.com-work": "ssh.github.com", work: "git.invalid", "pinned.invalid": "192.0.2.1" };
  const config = Object.entries(hosts).map(([alias, host]) => `Host ${alias}\n  HostName ${host}\n`);
  writeFileSync(join(HOME, ".ssh", "config"), config.join(""));
  const repository = await openRepository(root);
  const pages = {
    "git@github.com-work:me/app.git": "https://github.com/me/app",
    "ssh://git@pinned.invalid:2222/me/app": "https://pinned.invalid/me/app",
    "https://me:secret@git.invalid:8443/sub/me/app.git/": "https://git.invalid:8443/sub/me/app",
    "/srv/me/app.git": null,
    "work:me/app": "https://git.invalid/me/app",
  };
  for (const [url, page] of Object.entries(pages)) {
    git(root, "config", "remote.origin.url", url);
    expect(pageOf(await addressOf(repository, "origin", { HOME }))).toBe(page);
  }
  git(root, "remote", "add", "upstream", "https://git.invalid/them/app.git");
  const { into, from } = await siteOf({ env: { HOME } }, repository, {}, "main");
  expect(compareLink(into, "main", from, "a/b#")).toBe(
    "https://git.invalid/them/app/compare/main...me:a/b%23?expand=1",
  );
});

test("a token is used only for the host that it is meant for", async () => {
  const bin = scratch();
  const stored = "gho_madeUpAndStoredByGh01234";
  const gh = `#!/bin/sh\n[ -n "$GH_ENTERPRISE_TOKEN" ] || [ "$4" = ghe.invalid ] && echo ${stored}\n`;
  writeFileSync(join(bin, "gh"), gh, { mode: 0o755 });
  const env = { PATH: bin, GH_TOKEN: "for-github", GH_ENTERPRISE_TOKEN: "for-enterprise", ODD: "two\nlines" };
  const login = (origin: string, settings = {}) => findLogin(settings, { origin, path: "/a/b" }, bin, env);
  expect(await login("https://github.com")).toMatchObject({ kind: "github", token: "for-github" });
  expect(await login("https://ghe.invalid")).toMatchObject({ kind: "github", token: stored });
  await expect(login("https://other.invalid")).rejects.toThrow("is no known forge");
  await expect(login("https://codeberg.org")).rejects.toThrow("Set GITEA_TOKEN");
  await expect(login("https://github.com", { tokenEnv: "ODD" })).rejects.toThrow(/^ODD holds more than a token/);
  expect(["https://github.com", "https://ghe.invalid"].map((site) => apiAddresses(site).rest)).toEqual([
    "https://api.github.com",
    "https://ghe.invalid/api/v3",
  ]);
});
