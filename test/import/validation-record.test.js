import { expect, test } from "vitest";
import { departuresFrom, entryOf, verdictOf } from "../../scripts/validation/record.js";

const error = { mean: 0.02, p99: -0.08 };

test.each([
  [{ tolerance: { mean: 0.05, p99: 0.1 } }, "agrees"],
  [{ tolerance: { mean: 0.05, p99: 0.05 } }, "FAILS"],
  [{ tolerance: { last: 0.05 } }, "FAILS"],
  [{ tolerance: {} }, "no tolerance"],
  [{ tolerance: { mean: 0.05 }, fitted: ["mean"] }, "fitted"],
  [{ tolerance: { mean: 0.01 }, fitted: ["mean"] }, "FAILS"],
  [{ tolerance: { mean: 0.05, p99: 0.1 }, fitted: ["mean"] }, "agrees"],
])("%j has the verdict %s", (terms, verdict) => {
  expect(verdictOf({ error, ...terms })).toBe(verdict);
});

test("an error that moves within its tolerance still departs from the record", () => {
  const tolerance = { mean: 0.12 };
  const recorded = entryOf({ error, tolerance });
  const departures = (changes) => departuresFrom(recorded, { error: { ...error, ...changes }, tolerance });
  expect(departures({ mean: 0.024, p99: -0.076 })).toEqual([]);
  expect(departures({ mean: 0.01 })).toEqual(["The error in mean is 1.00%, but 2.00% is recorded."]);
  expect(departures({ p99: Number.NaN })).toHaveLength(1);
  expect(departuresFrom(undefined, { error, tolerance })).toHaveLength(1);
});
