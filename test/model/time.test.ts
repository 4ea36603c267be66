import * as fc from "fast-check";
import { expect, test } from "vitest";
import { isProblem } from "../../src/model/errors.ts";
import { formatDuration, parseDuration, parseTime } from "../../src/model/time.ts";

test("an ISO time means the same instant in any offset, and local time without one", async () => {
  const time = fc.integer({ min: 0, max: 4e12 });
  const property = fc.property(
    time,
    fc.integer({ min: -12, max: 14 }),
    fc.constantFrom(":", ""),
    (ms, hours, colon) => {
      const clock = new Date(ms + hours * 3_600_000).toISOString().slice(0, -1);
      expect(parseTime(`${clock}${hours < 0 ? "-" : "+"}${`${Math.abs(hours)}`.padStart(2, "0")}${colon}00`, 0)).toBe(
        ms,
      );
      expect(parseTime(` ${new Date(ms).toISOString().toLowerCase()}\n`, 0)).toBe(ms);
    },
  );
  await fc.assert(property, { seed: 1 });
  expect(parseTime("2027-01-31 09:00", 0)).toBe(new Date(2027, 0, 31, 9).getTime());
  expect(parseTime("2028-02-29", 0)).toBe(new Date(2028, 1, 29).getTime());
});

test("a delay is the sum of its parts, and a duration that is shown reads back to within half a minute", async () => {
  const property = fc.property(fc.nat(400), fc.nat(99), fc.nat(99), fc.constantFrom("", " "), (d, m, s, gap) => {
    const ms = ((d * 1_440 + m) * 60 + s) * 1_000;
    expect(parseTime([d, "D", m, "m", s, "s"].join(gap), 5)).toBe(ms + 5);
    expect(Math.abs(parseDuration(formatDuration(ms)) - ms)).toBeLessThanOrEqual(30_000);
  });
  await fc.assert(property, { seed: 1 });
});

test.each([
  "",
  "tomorrow",
  "30",
  "-5m",
  "1 0m",
  "99999999w",
  "2027-02-29",
  "2027-13-01",
  "2027-01-31T25:00",
  "01/02/2027",
])("%j is refused as a time", (text) => expect(() => parseTime(text, 0)).toThrow("is not a time"));

test("any text is a time or a Problem", async () => {
  const property = fc.property(
    fc.stringMatching(/^\d{4}-\d\d-\d\d([T ][\d:.Z+-]{0,14})?$|^[\d. smhdw]{0,8}$/),
    (text) => {
      try {
        return Number.isSafeInteger(parseTime(text, 0));
      } catch (error) {
        return isProblem(error, "invalid");
      }
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 1_000 });
});
