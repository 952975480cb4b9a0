import { expect, test } from "vitest";
import { flows, graph, simulate, sum } from "../support/simulate.js";

const none = { congestion: "none" };

test.each([
  ["100Gbps", "1us", 4096],
  ["800Gbps", "10ns", 9000],
  ["10Gbps", "50us", 256],
])("headroom fits %s, %s and MTU %i: nothing is dropped and the link stays full", (rate, delay, mtu) => {
  const { summary, link } = simulate({
    topology: { kind: "star", hosts: 33, rate, delay },
    fabric: { mtu, pfc: { alpha: 0.001 } },
    transport: none,
    workload: { kind: "incast", size: 500 * mtu + 100_000 },
  });
  expect(summary.packets).toMatchObject({ dropped: 0, resent: 0 });
  expect(summary.packets.pauses).toBeGreaterThan(32);
  expect(link("leaf0", "host0").utilization).toBeGreaterThan(0.97);
});

test("too little headroom drops packets, and the flows still finish", () => {
  const { summary } = simulate({
    topology: { kind: "star", hosts: 5 },
    fabric: { pfc: { alpha: 0.001, headroom: "1delay" } },
    transport: none,
    workload: { kind: "incast", size: "300KB" },
  });
  expect(summary.packets.dropped).toBeGreaterThan(0);
  expect(summary.status).toBe("complete");
});

test.each([1, 4, 16])("%i congested inputs each hold alpha / (1 + n alpha) of the pool", (inputs) => {
  const links = Array.from({ length: inputs + 1 }, (_, host) => [host, inputs + 1, host === 0 ? 10 : 100, 10]);
  const { link } = simulate({
    topology: graph(inputs + 1, links),
    fabric: { buffer: 8e6 + (inputs + 1) * 20_000, pfc: { alpha: 0.25, reserve: 0, headroom: 20_000 } },
    transport: none,
    workload: { kind: "incast", size: "3MB" },
  });
  const expectedBytes = (8e6 * inputs * 0.25) / (1 + inputs * 0.25);
  expect(link(`switch${inputs + 1}`, "host0").peak_queue_bytes / expectedBytes).toBeCloseTo(1, 1);
});

test("a pause holds up bystanders in its lane only", () => {
  // Hosts 0 to 4 are on one switch, and 5 and 6 on the other. The link between is never full.
  const topology = graph(7, [
    [0, 7],
    [1, 7],
    [2, 7],
    [3, 7],
    [4, 7],
    [5, 8, 10],
    [6, 8],
    [7, 8, 800],
  ]);
  const bystanderIn = (lane) => {
    const jobs = [
      { workload: flows(...[0, 1, 2, 3].map((src) => [src, 5, "2MB"])) },
      { lane, start: "100us", workload: flows([4, 6, "1MB"]) },
    ];
    return simulate({ topology, fabric: { pfc: { alpha: 0.002 } }, transport: none, jobs });
  };
  const shared = bystanderIn(0);
  expect(shared.flows[4].slowdown).toBeGreaterThan(10);
  expect(shared.link("switch7", "switch8").paused_us).toBeGreaterThan(0.9 * shared.summary.durationUs);
  expect(bystanderIn(1).flows[4].slowdown).toBeLessThan(1.01);
});

test("lanes share a port equally, however many flows each has", () => {
  const jobs = [
    { workload: flows([1, 0, "8MB"], [2, 0, "8MB"], [3, 0, "8MB"]) },
    { lane: 5, workload: flows([4, 0, "2MB"]) },
  ];
  const { flows: rows } = simulate({ topology: { kind: "star", hosts: 5 }, transport: none, jobs });
  expect(rows[3].slowdown).toBeCloseTo(1.97, 1);
});

test("ACKs wait behind data unless they have the control queue", () => {
  const probe = (ackPriority) =>
    simulate({
      topology: { kind: "star", hosts: 4 },
      transport: { ...none, ackPriority },
      workload: flows([1, 0, "4MB"], [2, 0, "4MB"], [0, 3, 1, "100us"]),
    }).flows[2].fct_us;
  expect(probe("data")).toBeGreaterThan(100);
  expect(probe("control")).toBeLessThan(5);
});

test("ACKs that ignore pauses at their NIC are not dropped for it", () => {
  const { summary } = simulate({
    topology: { kind: "star", hosts: 9 },
    fabric: { mtu: 1000, pfc: { alpha: 0.01 } },
    transport: { ...none, ackPriority: "nic" },
    jobs: [{ workload: { kind: "incast", size: "2MB" } }, { workload: flows([0, 1, "20MB"]) }],
  });
  expect(summary).toMatchObject({ status: "complete", packets: { dropped: 0 } });
});

test("marks follow the ramp", () => {
  // Each of two flows adds one packet for each that leaves, so the queue sweeps evenly up to 1,000 packets and back.
  const marked = (ecn) =>
    simulate({
      topology: { kind: "star", hosts: 3 },
      fabric: { ecn },
      transport: none,
      workload: { kind: "incast", size: 1000 * 4096 },
    }).summary.packets.marked;
  expect(Math.abs(marked({ kmin: 400 * 4178, kmax: 400 * 4178 }) - 2 * 600)).toBeLessThanOrEqual(3);
  expect(Math.abs(marked({ kmin: 200 * 4178, kmax: 800 * 4178, pmax: 0.5 }) - 2 * (600 * 0.25 + 200))).toBeLessThan(45);
  expect(marked({ byRate: [{ rate: "100Gbps", kmin: "5MB", kmax: "6MB", pmax: 1 }] })).toBe(0);
  expect(marked("off")).toBe(0);
});

test("a ring deadlocks, ends, and names its cycle", () => {
  const ring = [0, 1, 2, 3, 4].flatMap((i) => [
    [i, 5 + i],
    [5 + i, 5 + ((i + 1) % 5)],
  ]);
  const {
    summary,
    flows: rows,
    results,
  } = simulate({
    topology: graph(5, ring),
    fabric: { pfc: { kind: "static", pauseAbove: "20KB", resumeBelow: "10KB" } },
    transport: none,
    workload: flows(...[0, 1, 2, 3, 4].map((src) => [src, (src + 2) % 5, "10MB"])),
  });
  expect(summary).toMatchObject({ status: "incomplete", flows: { finished: 0 }, packets: { dropped: 0 } });
  expect(rows[0]).toMatchObject({ bytes: 1e7, fct_us: "", slowdown: "" });
  const { text } = summary.findings.find(({ kind }) => kind === "deadlock");
  for (let i = 0; i < 5; i++) expect(text).toContain(`switch${5 + i} -> switch${5 + ((i + 1) % 5)}`);
  const sentBytes = sum([0, 1, 2, 3, 4].map((host) => results.ports.payloadBytes[host]));
  expect(sum(results.ports.queuedPayloadBytes) + summary.jobs[0].deliveredBytes).toBe(sentBytes);
});
