import * as fc from "fast-check";
import { expect, test } from "vitest";
import { permissionModes } from "../../src/model/keywords.ts";
import { afterTurn, nextStep } from "../../src/model/member.ts";
import { modeOf } from "../../src/model/rights.ts";

const flag = fc.boolean();
const role = fc.constantFrom("lead", "teammate", "worker", "subordinate");

test("a member takes a turn only for mail or work, and a kill comes before both", async () => {
  const member = fc.record({ role, wish: fc.constantFrom(null, "leave", "kill"), nudges: fc.nat(3) });
  const facts = fc.record({
    holdsTask: flag,
    hasMail: flag,
    awaitsPermission: flag,
    longIdle: flag,
    awaitsAnswer: flag,
  });
  const property = fc.property(member, facts, (one, fact) => {
    const [step, sequel] = [nextStep(one, fact), afterTurn(one, fact)];
    if (one.wish === "kill") expect(step).toBe("stop");
    if (one.wish === null) expect(step === "read-mail").toBe(fact.hasMail && !fact.awaitsPermission);
    if (step === "take-task") expect(fact.holdsTask).toBe(false);
    if (sequel === "remind") expect([fact.holdsTask, one.nudges < 2]).toEqual([true, true]);
  });
  await fc.assert(property, { seed: 1, numRuns: 500 });
});

test("what an agent made never has more rights than the team or its maker, whatever its profile asks for", async () => {
  const mode = fc.constantFrom(...permissionModes);
  const property = fc.property(role, mode, mode, fc.option(mode), (role, team, wanted, ceiling) => {
    const settings = { permissions: team, ceiling: "bypass", profiles: { p: { permissions: wanted } } };
    const made = { createdBy: "lead", ceiling };
    const member = { role, profile: "p", permissions: null, ...(role !== "worker" && made) };
    const rights = modeOf(settings, member, role === "worker" ? { status: "running", ...made } : null);
    const rank = (one) => permissionModes.indexOf(one ?? "bypass");
    expect(rank(rights)).toBe(Math.min(rank(team), rank(wanted), rank(ceiling)));
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});
