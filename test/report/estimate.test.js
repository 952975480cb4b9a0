import { expect, test } from "vitest";
import { estimateOf } from "../../src/report/estimate.js";
import { buildModel } from "../../src/simulation/model.js";
import { experimentOf } from "../support/simulate.js";

function estimate({ kind = "permutation", size = "100GB", threads = 1, cores = 8, ...rest }) {
  const scenario = { topology: { kind: "fat-tree", k: 8 }, workload: { kind, size }, ...rest };
  return estimateOf(buildModel(experimentOf(scenario)), threads, cores);
}

const timeOf = (options) => /roughly (.*) on/.exec(estimate(options))[1];

test("a large run is told its packets, time and memory, and a small one nothing", () => {
  // 128 flows of 100 GB in packets of 4,096 bytes.
  expect(estimate({})).toMatch(/^About 3,100,000,000 data packets: roughly \d+ h on 1 thread, and \d+ MB of memory/);
  expect(estimate({ size: "1MB" })).toBeUndefined();
  expect(estimate({ engine: "flow" })).toBeUndefined();
});

test("threads shorten it only if they have cores and work", () => {
  expect(timeOf({ threads: 8 })).not.toBe(timeOf({}));
  expect(timeOf({ threads: 8, cores: 1 })).toBe(timeOf({}));
  expect(timeOf({ threads: 8, kind: "incast" })).toBe(timeOf({ kind: "incast" }));
});

test("it counts only what the hosts can send before the stop time", () => {
  // 128 hosts at 100 Gb/s for 0.1 s.
  expect(estimate({ stop: "100ms" })).toMatch(/^About 39,000,000 data packets/);
  expect(estimate({ stop: "100ms", kind: "incast" })).toBeUndefined();
});

test("the flow engine is suggested for a run of hours, unless it would refuse it", () => {
  expect(estimate({})).toContain("--engine flow");
  expect(estimate({ size: "1GB" })).not.toContain("--engine flow");
  expect(estimate({ fabric: { loss: 0.001 } })).not.toContain("--engine flow");
});
