import { test } from "vitest";
import { project } from "../support/project.ts";
import { write } from "../support/repo.ts";
import { privateTmux, skipTmux } from "../support/tmux.ts";

test.skipIf(skipTmux)(
  "a person reviews a task, takes it over, submits it and opens the result, with keys",
  async () => {
    const p = await project({ config: { check: "true" } });
    const tasks = [{ id: "a", title: "A", run: "seq 5 > a.txt", review: "person" }];
    await p.call("team.create", { name: "t", tasks, standing: true });
    void p.run("t", { stay: true, up: true });
    await p.until(({ asks }) => asks.length > 0);
    const view = privateTmux(p.env, p.repo).teamwright(["watch"]);
    await view.shows("Needs you (1)");

    view.press("a");
    // At 80 columns, the hints of a review take two lines.
    await view.shows(/y approve.*\n.*T take over/);
    await view.shows(/has passed `true`[\s\S]*Approve: .*\n[\s\S]*Deny: /);
    view.press("d");
    await view.shows(/3 \+3\n/);
    view.press("l");
    view.type("a.txt:3: Not three");
    await view.shows(/1 comment will go.*\n.*y approve/);
    view.press("n", "Enter");
    await view.shows(/a +failed[\s\S]*q quit/);
    view.press("End");
    await view.shows("T take over");

    view.press("T", "y");
    await view.shows(/Task "a" is yours[\s\S]*Your folder is ready/);
    view.press("Home");
    await view.shows(/a\.txt:3: Not three[\s\S]*> 3 \| 3[\s\S]*S submit[\s\S]*R release/);
    write((await p.call("task.take", { id: "a" })).workspace, { "a.txt": "mine" });
    view.press("S");
    view.type("Rewrote it");
    view.type("Write a by hand");
    await view.shows("Needs you (1)");
    view.press("a");
    await view.shows("--since-review");
    view.press("s");
    await view.shows(/-5\n +1 \+mine/);
    view.press("y");
    await view.shows(/a +done/);
    view.press("O");
    await view.shows("This folder is yours, with the result");
  },
);
