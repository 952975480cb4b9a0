import fc from "fast-check";
import { expect, test } from "vitest";
import { clos, randomTree } from "../support/random-scenarios.js";
import { flows, simulate } from "../support/simulate.js";

const narrow = (spines) => ({ kind: "leaf-spine", leaves: 2, spines, hostsPerLeaf: 1, uplinkRate: "25Gbps" });

test.each([
  [4, "spray", 100],
  [8, "adaptive", 100],
  [3, "spray", 75],
  [4, { kind: "libra", paths: 2 }, 50],
  [4, { kind: "spray", entropies: 1 }, 25],
  [4, "ecmp", 25],
])("over %i spines at 25 Gb/s under %j, a flow's ideal is that of %i Gb/s", (spines, balancing, gbps) => {
  const scenario = { topology: narrow(spines), transport: { congestion: "none", balancing } };
  const [flow] = simulate({ ...scenario, workload: flows([0, 1, "10MB"]) }).flows;
  const wireUs = (8 * 10e6 * (1 + 82 / 4096)) / (1000 * gbps);
  expect(flow.ideal_us / wireUs).toBeGreaterThan(1);
  expect(flow.ideal_us / wireUs).toBeLessThan(1.02);
  expect(flow.slowdown).toBeGreaterThanOrEqual(1);
  expect(flow.slowdown).toBeLessThan(1.1);
});

test("no flow on many paths beats its ideal time", () => {
  const scenario = fc.record({
    seed: fc.nat(),
    topology: fc.oneof(randomTree, clos),
    fabric: fc.constantFrom("roce", "ultra-ethernet", "infiniband"),
    transport: fc.record({
      congestion: fc.constant("none"),
      balancing: fc.constantFrom("spray", "adaptive", "libra", "reps"),
    }),
    workload: fc.record({
      kind: fc.constant("permutation"),
      size: fc.oneof(fc.integer({ min: 4097, max: 13_000 }), fc.integer({ min: 0, max: 200_000 })),
    }),
  });
  const check = (own) => {
    expect(simulate(own).flows.filter((flow) => flow.fct_us < flow.ideal_us)).toEqual([]);
  };
  fc.assert(fc.property(scenario, check), { seed: 3, numRuns: 100 });
});
