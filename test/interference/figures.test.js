import fc from "fast-check";
import { expect, test } from "vitest";
import { figuresOf } from "../../src/studies/interference/report/compare.js";
import { sampleOrAll } from "../support/size.js";
import { jobsOf, study } from "./support.js";

const LOOP = { isClosedLoop: true };

test("a closed loop's ranks have the same weight, and any other job's operations", () => {
  const timesUs = [Array(199).fill(1), [101], []];
  expect(figuresOf(LOOP, timesUs)).toEqual({ mean: 51, p99: 101, max: 101 });
  expect(figuresOf({ isClosedLoop: false }, timesUs)).toEqual({ mean: 1.5, p99: 1, max: 101 });
  expect(figuresOf(LOOP, [[], []])).toEqual({ mean: null, p99: null, max: null });
});

test("a rank that repeats its operations changes no figure", () => {
  const rank = fc.record({
    timesUs: fc.array(fc.integer({ min: 0, max: 1e4 }), { minLength: 50, maxLength: 50 }),
    repeats: fc.integer({ min: 1, max: 7 }),
  });
  const property = fc.property(fc.array(rank, { minLength: 1, maxLength: 130, size: "max" }), (ranks) => {
    const [once, repeated] = [() => 1, ({ repeats }) => repeats].map((count) =>
      figuresOf(
        LOOP,
        ranks.map((own) => Array(count(own)).fill(own.timesUs).flat()),
      ),
    );
    expect(repeated).toEqual({ ...once, mean: expect.closeTo(once.mean, 5) });
  });
  fc.assert(property, { seed: 1, numRuns: sampleOrAll(5, 15) });
});

test("a slowdown hardly depends on which job is in the background", async () => {
  const slowdown = async (background) => {
    // Only the pair of host 7 is held up, behind the stalled packets for host 6.
    const pairs = { kind: "pairs", size: "4KiB", interval: "1us", iterations: background ? 1 : 20 };
    const list = [0, 8, 9, 10, 11].map((src) => ({ src, dst: 6, size: "2MB" }));
    const topology = { kind: "leaf-spine", leaves: 2, spines: 1, hostsPerLeaf: 6 };
    const jobs = [
      { name: "mpi", hosts: [1, 2, 3, 7], background, workload: pairs },
      { name: "io", background: !background, workload: { kind: "flows", list } },
    ];
    return jobsOf(await study({ topology, fabric: "infiniband", jobs })).mpi.slowdown.mean;
  };
  const [behind, inFront] = [await slowdown(true), await slowdown(false)];
  expect(inFront).toBeGreaterThan(2);
  expect(Math.abs(behind / inFront - 1)).toBeLessThan(0.1);
});
