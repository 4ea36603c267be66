import { addMember } from "../../src/board/members/members.ts";
import { findMember, getTask, getTeam, updateTeam } from "../../src/board/records.ts";
import { beginAttempt } from "../../src/board/tasks/starts.ts";
import { addRunner } from "../../src/board/teams/runners.ts";
import { moveTeam } from "../../src/board/teams/teams.ts";
import type { Member } from "../../src/model/member.ts";
import type { Team } from "../../src/model/team.ts";
import { machineId, processStart } from "../../src/process/identity.ts";
import type { Tx } from "../../src/store/store.ts";
import { type ProjectOptions, project } from "../support/project.ts";
import { git, write } from "../support/repo.ts";

/** A project whose commands need no approval, with ways to put its board in any state. */
export async function setUp(options: ProjectOptions = {}) {
  const p = await project({ ...options, config: { permissions: "bypass", ...options.config } });
  const { store, home } = p.app.installation;
  const edit = <T>(work: (tx: Tx, team: Team) => Promise<T>, name = "t") =>
    store.write(name, async (tx) => work(tx, await getTeam(tx, name)));
  return {
    ...p,
    home,
    edit,
    /** Makes this process hold the team's lease, and do nothing with it. */
    lease: (name = "t") =>
      edit(async (tx, team) => {
        const process_ = { pid: process.pid, started: processStart(process.pid) ?? "" };
        await addRunner(tx, { id: name, team: name, machine: machineId(home), host: "here", ...process_ });
        await moveTeam(tx, await updateTeam(tx, team, { prepared: true }), "running");
      }, name),
    /** Gives a task to a member of that lease. */
    hand: (id: string, name: string, more: Partial<Member> = {}, teamName = "t") =>
      edit(async (tx, team) => {
        const known = await findMember(tx, team.name, name);
        const member = known ?? (await addMember(tx, team, { name, role: "worker", createdBy: "teamwright", ...more }));
        return beginAttempt(tx, await getTask(tx, team.name, id), member, { runner: team.name });
      }, teamName),
    /** Commits as the user, on the current branch. */
    commit(files: Record<string, string>) {
      write(p.repo, files);
      git(p.repo, "add", "--all");
      git(p.repo, "commit", "--quiet", "--message=Mine");
      return git(p.repo, "rev-parse", "HEAD");
    },
  };
}
