import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { call, say, steps, writeFile } from "../support/model.ts";
import { about, project } from "../support/project.ts";
import { git } from "../support/repo.ts";
import { linkTo } from "./support.ts";

/** What a person does with a browser. Names are exact, and `see` waits for a part of the page's text. */
export interface Hands {
  press(button: string): Promise<unknown>;
  follow(link: string): Promise<unknown>;
  fill(label: string, text: string): Promise<unknown>;
  see(text: string): Promise<unknown>;
}

/** From a typed goal to a merged result, with no terminal. */
export async function mainPath(open: (link: string) => Promise<Hands>) {
  const p = await project({
    config: { check: "true" },
    script(request) {
      const { role, task } = about(request);
      if (task === "greet") {
        const greeting = request.text.includes("Say it in Korean") ? "안녕\n" : "hello\n";
        return steps(request, writeFile("greeting.txt", greeting), call("task_submit", { summary: "It greets." }));
      }
      if (role === "verifier") {
        const criteria = [{ id: "kind", met: true, evidence: "The greeting is a friendly one." }];
        return steps(request, call("verdict_submit", { summary: "All is there.", criteria }));
      }
      const tasks = [{ id: "greet", title: "Write the greeting", body: "Put it in greeting.txt." }];
      const plan = { rationale: "One file.", accept: [{ id: "kind", text: "The greeting is kind" }], tasks };
      return task === "(goal)" ? steps(request, call("plan_submit", plan)) : say("Done.");
    },
  });
  const { press, follow, fill, see } = await open(await linkTo(p.app));
  await follow("New goal");
  await fill("Goal", "Greet");
  await press("Make a plan");
  await see("No work starts until you confirm it");
  await see("The greeting is kind");
  await see("Put it in greeting.txt.");
  expect(p.model.requests.filter((request) => about(request).task === "greet")).toEqual([]);

  await press("Add criterion");
  await fill("What must be true", "The file exists");
  await fill("Command", "test -s greeting.txt");
  await press("Add");
  await see("test -s greeting.txt");
  await press("Edit task");
  await fill("Details", "Say it in Korean");
  await press("Save");
  await see("Say it in Korean");
  await press("Confirm and start");

  await follow("Result");
  await see("Accepted: 2 of 2 met");
  await see("The greeting is a friendly one.");
  await see("안녕");
  await press("Merge");
  await press("Merge it");
  await see("Merged into main");
  expect(readFileSync(join(p.repo, "greeting.txt"), "utf8")).toBe("안녕\n");
  expect(git(p.repo, "rev-parse", "HEAD")).toBe(git(p.repo, "rev-parse", "teamwright/greet"));
}
