import { expect, test } from "vitest";
import { flows, simulate } from "../support/simulate.js";

const ALL = ["none", "dcqcn", "hpcc", "timely", "dctcp"];

const incast = (senders, congestion, size) =>
  simulate({
    topology: { kind: "star", hosts: senders + 1 },
    transport: { congestion },
    workload: { kind: "incast", size },
  });

const PATHS = [
  ["10Gbps", "1us"],
  ["100Gbps", "1us"],
  ["800Gbps", "100ns"],
  ["100Gbps", "100us"],
];

test.each(ALL.flatMap((name) => PATHS.map((path) => [name, ...path])))(
  "%s leaves a lone flow alone at %s and %s",
  (congestion, rate, delay) => {
    const { summary, links } = simulate({
      topology: { kind: "fat-tree", k: 4, rate, delay },
      transport: { congestion },
      workload: flows([0, 15, "20MB"]),
    });
    expect(summary.packets).toMatchObject({ marked: 0, pauses: 0, notifications: 0 });
    expect(Math.max(...links.map((link) => link.peak_queue_bytes))).toBeLessThan(4300);
    // HPCC aims at 95% of the link.
    expect(summary.flows.slowdown.max).toBeLessThanOrEqual(congestion === "hpcc" ? 1 / 0.94 : 1);
  },
);

test.each(ALL)("%s leaves a lone flow alone on a fabric whose receivers coalesce ACKs by default", (congestion) => {
  const { summary } = simulate({
    topology: { kind: "star", hosts: 2 },
    fabric: "ultra-ethernet",
    transport: { congestion },
    workload: flows([0, 1, "5MB"]),
  });
  expect(summary.flows.slowdown.max).toBeLessThanOrEqual(congestion === "hpcc" ? 1 / 0.94 : 1);
});

test.each(ALL)(
  "%s finishes 100 flows to one 10G host of a 40G fabric, no sooner than its link allows",
  (congestion) => {
    const { summary } = simulate({
      topology: { kind: "fat-tree", k: 8, rate: "10Gbps", uplinkRate: "40Gbps" },
      transport: { congestion },
      jobs: [{ hosts: 101, workload: { kind: "incast", size: 40_000 } }],
    });
    expect(summary).toMatchObject({ status: "complete", packets: { dropped: 0, timeouts: 0 } });
    expect(summary.durationUs).toBeGreaterThan(3200);
    expect(summary.durationUs).toBeLessThan(4000);
  },
);

test("CNPs are real packets, at most one per flow and interval", () => {
  const { summary, results } = incast(4, { kind: "dcqcn", cnpInterval: "50us" }, "4MB");
  const { notifications, marked, data } = summary.packets;
  expect(notifications).toBeGreaterThan(4);
  expect(notifications).toBeLessThan(Math.min(marked, (4 * summary.durationUs) / 50));
  expect(results.ports.wireBytes[0]).toBe(86 * data + 98 * notifications);
});

test("HPCC's telemetry takes room on the wire, for the longest path or as many hops as asked", () => {
  const wireBytes = (hops) =>
    simulate({
      topology: { kind: "fat-tree", k: 4 },
      transport: { congestion: { kind: "hpcc", hops } },
      workload: flows([0, 1, 100]),
    }).results.ports.wireBytes[0];
  expect([wireBytes(0), wireBytes(7)]).toEqual([182 + 42, 182 + 58]);
  expect(() => wireBytes(3)).toThrow("the longest path has 5 switches");
});
