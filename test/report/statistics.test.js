import { expect, test } from "vitest";
import { describe as describeValues } from "../../src/results/statistics.js";
import { flows, simulate, sum } from "../support/simulate.js";

const topology = { kind: "star", hosts: 8 };

test("percentile p of n values is element floor(n p)", () => {
  const values = (count) => Float64Array.from({ length: count }, (_, i) => count - 1 - i);
  expect(describeValues(values(100))).toEqual({ count: 100, mean: 49.5, p50: 50, p95: 95, p99: 99, max: 99 });
  expect(describeValues(values(7))).toMatchObject({ p50: 3, p95: 6, p99: 6 });
  expect(describeValues(values(0))).toMatchObject({ count: 0, mean: null, p99: null });
});

test("statistics cover the flows that start in the measured period, to their ends", () => {
  const run = simulate({
    topology,
    workload: { kind: "poisson", sizes: "hadoop", load: 0.6, duration: "1ms" },
    measure: { from: "200us", to: "700us", sizeBins: ["1KB", "100KB"] },
  });
  const measured = run.flows.filter((flow) => flow.start_us >= 200 && flow.start_us < 700);
  expect(run.summary.flows).toMatchObject({ total: run.flows.length, measured: measured.length });
  expect(run.summary.flows.fctUs.mean).toBeCloseTo(sum(measured.map((flow) => flow.fct_us)) / measured.length, 5);
  expect(run.stats.filter((row) => row.metric === "slowdown").map((row) => [row.size_from, row.size_to])).toEqual([
    [0, 1000],
    [1000, 100_000],
    [100_000, ""],
  ]);
  for (const row of run.stats) {
    const own = measured.filter(({ bytes }) => bytes >= row.size_from && bytes < (row.size_to || Infinity));
    const values = own.map((flow) => flow[row.metric]).sort((a, b) => a - b);
    expect(row).toMatchObject({ count: own.length, p95: values[Math.floor(own.length * 0.95)], max: values.at(-1) });
  }
});

test("equally full bins are labelled with their sizes, and count unfinished flows apart", () => {
  const { stats, summary } = simulate({
    topology,
    stop: "50us",
    workload: flows([0, 1, "9MB"], [2, 3, 30], [4, 5, 10], [6, 7, 20]),
    measure: { sizeBins: 2 },
  });
  expect(stats.filter((row) => row.metric === "fct_us")).toMatchObject([
    { size_from: 10, size_to: 20, count: 2, unfinished: 0 },
    { size_from: 30, size_to: 9e6, count: 1, unfinished: 1 },
  ]);
  expect(summary).toMatchObject({ status: "incomplete", durationUs: 50, jobs: [{ durationUs: 50, finished: 3 }] });
});

test("stop is exact", () => {
  const run = (stop) => simulate({ topology, stop, workload: flows([0, 1, 1000]) }).summary;
  const fctPs = 4e6 + 2 * (1082 + 86) * 80;
  expect([run(`${fctPs}ps`).status, run(`${fctPs - 1}ps`).status]).toEqual(["complete", "incomplete"]);
});

test("percentiles of packet delay are within 0.4%", () => {
  // Packet i of 2,000 waits for about i / 2 others.
  const { delayUs } = simulate({
    topology: { kind: "star", hosts: 3 },
    transport: { congestion: "none" },
    workload: { kind: "incast", size: 1000 * 4096 },
  }).summary.packets;
  const delayOf = (packetsAhead) => 2 + (2 + packetsAhead) * 0.33424;
  expect(delayUs.mean).toBeCloseTo(delayOf(500), 6);
  expect(delayUs.max).toBeCloseTo(delayOf(1000), 6);
  expect(Math.abs(delayUs.p99 / delayOf(990) - 1)).toBeLessThan(0.004);
});
