import fc from "fast-check";
import { expect, test } from "vitest";
import { largest } from "../../src/base/collections/lists.js";
import { timeAxis, wideScale } from "../../src/html/browser/units.js";
import { curveOf } from "../../src/html/downsample.js";
import { flowsInProgress, periodsOf } from "../../src/html/time-series.js";
import { marginOf, studentT975 } from "../../src/studies/sweep-report/confidence.js";

const counts = fc.array(fc.nat(20), { maxLength: 1500, size: "max" });

test("the largest values are those that a stable sort puts first", () => {
  fc.assert(
    fc.property(counts, fc.integer({ min: 1, max: 12 }), (values, wanted) => {
      const sorted = [...values.keys()].filter((index) => values[index] > 0).sort((a, b) => values[b] - values[a]);
      expect(largest(values, wanted)).toEqual(sorted.slice(0, wanted));
    }),
  );
});

test("every point of a curve is exact, ties included", () => {
  fc.assert(
    fc.property(counts, (values) => {
      for (const [limit, share] of curveOf(Float64Array.from(values))) {
        expect(share).toBe(values.filter((value) => value <= limit).length / values.length);
      }
    }),
  );
});

test("the curve of 100,000 values is short, and keeps both ends and the percentiles", () => {
  const curve = curveOf(Float64Array.from({ length: 100_000 }, (_, index) => 99_999 - index));
  const values = curve.map(([value]) => value);
  expect(values.length).toBeLessThan(450);
  expect(values).toEqual(values.toSorted((a, b) => a - b));
  expect(values).toEqual(expect.arrayContaining([0, 50_000, 95_000, 99_000, 99_999]));
});

test("flows in progress are averaged over each period", () => {
  // One flow from 105 to 130, one from 112 to 114, one from 135 that never ends and one that never begins.
  const times = { startPs: [105, 112, 135, Number.NaN], endPs: [130, 114, Number.NaN, Number.NaN] };
  expect(flowsInProgress(times, 100, 150, 5)).toEqual([0.5, 1.2, 1, 0.5, 1]);
});

test("periods cover the run, and a sliver at its end joins the period before", () => {
  const timeline = { startPs: 100, binPs: 10, bins: 5 };
  expect(periodsOf(timeline, 103, 141, 0)).toEqual({ firstBins: [0, 1, 2, 3, 5], edgesPs: [103, 110, 120, 130, 141] });
  expect(periodsOf(timeline, 100, 150, 15)).toEqual({ firstBins: [0, 2, 4, 5], edgesPs: [100, 120, 140, 150] });
});

test.each([
  [1, 12.7062],
  [2, 4.3027],
  [9, 2.2622],
  [10, 2.2281],
  [15, 2.1314],
  [30, 2.0423],
  [120, 1.9799],
])("Student's t for %i degrees of freedom is the tables' %f", (degrees, tabled) => {
  expect(studentT975(degrees)).toBeCloseTo(tabled, 3);
});

test("a confidence interval is t times the standard error", () => {
  expect(marginOf([2, 4, 6])).toBeCloseTo((4.302653 * 2) / Math.sqrt(3), 6);
  expect(marginOf([0.1, 0.1, 0.1])).toBe(0);
  expect(marginOf([7])).toBeNull();
});

test("time is counted from 0, or from a round time that the label names", () => {
  expect(timeAxis(0, 5e9).scale).toMatchObject({ label: "Time (ms)", domain: [0, 5] });
  expect(timeAxis(1e9, 4e9).scale).toMatchObject({ label: "Time (ms)", domain: [1, 4] });
  expect(timeAxis(2e12 + 50e6, 2e12 + 350e6).scale).toMatchObject({ label: "Time since 2 s (µs)", domain: [50, 350] });
});

test("a logarithmic scale runs between round numbers", () => {
  expect(wideScale("x", [3, 140])).toMatchObject({ domain: [2, 200], ticks: [2, 5, 10, 20, 50, 100, 200] });
});
