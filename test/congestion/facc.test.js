import { expect, test } from "vitest";
import { resolveParameters } from "../../src/base/settings/parameters.js";
import { BIT_PS } from "../../src/congestion/api.js";
import facc from "../../src/congestion/facc.js";
import { flows, graph, simulate } from "../support/simulate.js";

const run = (scenario, params) =>
  simulate({ ...scenario, transport: { congestion: { kind: "facc", ...params }, ...scenario.transport } });
const star = (hosts, rate = "100Gbps") => ({ kind: "star", hosts, rate });
const wireGbps = ({ deliveredBytes }, us) => (deliveredBytes * (4178 / 4096) * 8) / us / 1000;

/** 100 Gb/s and 10 us: the target is 62.5 KB, notifications begin at 15.6 KB and turn severe at 125 KB. */
const PATH = { lineRateBps: 1e11, baseRttPs: 1e7, bdpBytes: 125_000, mtuBytes: 1000, packetBytes: 1000 };
const defaults = Object.fromEntries(Object.entries(facc.params).map(([key, { default: value }]) => [key, value]));
const settings = resolveParameters(facc.params, defaults, PATH);

function mockPort(facesHost = true) {
  const told = [];
  const port = { nowPs: 1, rateBps: 1e11, queueBytes: 0, paused: false, facesHost, setTimer() {} };
  port.notify = (flow, share, target, delayPs, severe) => told.push({ flow, share, target, delayPs, severe });
  const control = facc
    .network(settings, { mtuBytes: 1000, queueBytes: () => Number.POSITIVE_INFINITY })
    .createPort(port);
  const add = (flow, wireBytes, psn = 0) => {
    port.queueBytes += wireBytes;
    control.onEnqueue({ flow, wireBytes, psn });
  };
  return { port, control, add, told };
}

test("a port blames only heavy flows, and shares its rate among those that fill the queue", () => {
  const { add, told } = mockPort();
  add(1, 30_000);
  add(2, 30_000);
  add(3, 1000);
  add(1, 1000);
  const share = (31 ** 2 + 30 ** 2 + 1) / 62 ** 2;
  expect(told.map(({ flow }) => flow)).toEqual([2, 1]);
  expect(told[1].share / 1e11).toBeCloseTo(share, 12);
  expect(told[1].target / 62_500).toBeCloseTo(share, 12);
  expect(told[1]).toMatchObject({ delayPs: 62_000 * 80, severe: 0 });
});

test("a flow is notified once in a gap, and again when the queue turns severe", () => {
  const { port, add, told } = mockPort();
  for (let packet = 0; packet < 200; packet++) add(1, 1000);
  port.nowPs += 5e6;
  add(1, 1000);
  expect(told.map(({ delayPs, severe }) => [delayPs / 80, severe])).toEqual([
    [17_000, 0],
    [126_000, 1],
    [201_000, 1],
  ]);
});

test("a port is silent while paused, and afterwards for as long as its queue shrinks", () => {
  const { port, control, add, told } = mockPort();
  port.paused = true;
  for (const flow of [1, 2, 3]) add(flow, 50_000);
  port.paused = false;
  control.onPause(false);
  add(1, 1000);
  port.queueBytes -= 50_000;
  control.onDequeue({ flow: 3, wireBytes: 50_000 });
  control.onTimer();
  add(1, 1000);
  expect(told).toEqual([]);
  control.onTimer();
  add(1, 1000);
  expect(told).toHaveLength(1);
});

test("a port that sees every fourth packet of a flow gives it four times the share", () => {
  const { add, told } = mockPort(false);
  for (let packet = 0; packet < 20; packet++) add(1, 1000, 4 * packet);
  expect(told[0]).toMatchObject({ share: 4e11, target: 250_000 });
});

test("a sender is cut to its share, and then steps by its backlog's distance from the target", () => {
  const control = facc.create(settings, PATH);
  const notify = (nowPs, ...numbers) => control.onNotification(nowPs, { get: (index) => numbers[index] });
  control.onAck(1e7, { bytes: 1000, rttPs: 1e7 });
  notify(1e7, 5e10, 31_250, 2e7, 1);
  expect([control.rateBps, control.windowBytes]).toEqual([5e10, (5e10 * 1.5e7) / BIT_PS]);
  // 125 KB in 20 us, with 10 us of it spent queueing: E = 62.5 KB, and e = 31.25 / 125.
  control.onAck(3e7, { bytes: 125_000, rttPs: 2e7 });
  expect(control.rateBps).toBe(5e10 * (1 - 0.25 * 0.25 - 0.25 * 0.25));
  control.onAck(4e7, { bytes: 1000, rttPs: 1e7 });
  control.onAck(5e7, { bytes: 1000, rttPs: 1e7 });
  expect(control.rateBps).toBe(5e10 * (7 / 8) * (17 / 16) * (9 / 8));
});

test.each(["10Gbps", "100Gbps", "800Gbps"])("a lone flow at %s runs at line rate with no notification", (rate) => {
  const { flows: rows, summary } = run({
    topology: { kind: "fat-tree", k: 4, rate },
    workload: flows([0, 15, 4095 + 4096 * 300]),
  });
  expect([rows[0].slowdown, summary.packets.notifications]).toEqual([1, 0]);
});

test.each([
  [8, 100],
  [128, 100],
  [48, 25],
  [48, 400],
])("an incast of %i at %i Gb/s is full and fair", (count, gbps) => {
  const { flows: rows, summary } = run({
    topology: star(count + 1, `${gbps}Gbps`),
    workload: { kind: "incast", size: "4MB" },
  });
  expect(summary.durationUs).toBeLessThan((1.03 * count * 4e6 * (4178 / 4096) * 8) / gbps / 1000);
  expect(Math.min(...rows.map((row) => row.fct_us))).toBeGreaterThan(0.85 * summary.durationUs);
  expect(summary.packets.dropped).toBe(0);
});

test.each(["5us", "10us"])("with a target of %s, packets wait that long, whichever jobs they are of", (target) => {
  const { summary } = run(
    {
      topology: star(5),
      fabric: { mtu: 1000 },
      jobs: [1, 2, 3, 4].map((src) => ({ hosts: "all", workload: flows([src, 0, "4MB"]) })),
      measure: { from: "400us", to: "1000us" },
    },
    { target, severeAbove: "30us" },
  );
  const waitUs = summary.packets.delayUs.mean - 2.17;
  expect(waitUs / Number.parseFloat(target)).toBeCloseTo(1, 1);
});

test("a flow over two bottlenecks gets its max-min share, and would not by its whole backlog", () => {
  const lot = graph(6, [
    [0, 6],
    [1, 8],
    [6, 7],
    [7, 8],
    [2, 6],
    [3, 7],
    [4, 7],
    [5, 8],
  ]);
  const jobs = [0, 2, 4].map((src) => ({ hosts: "all", workload: flows([src, src + 1, "1GB"]) }));
  const gbps = (params) => wireGbps(run({ topology: lot, jobs, stop: "2ms" }, params).summary.jobs[0], 2000);
  expect(gbps({})).toBeGreaterThan(45);
  expect(gbps({ worstPort: false })).toBeLessThan(38);
});

test.each(["spray", "libra"])("a permutation under %s stays near its ideal time", (balancing) => {
  const topology = { kind: "leaf-spine", leaves: 4, spines: 8, hostsPerLeaf: 8 };
  const { summary } = run({ topology, transport: { balancing }, workload: { kind: "permutation", size: "4MB" } });
  expect(summary.flows.slowdown.max).toBeLessThan(1.3);
});

test("a notification from the switch limits a burst's queue more than one through the receiver", () => {
  const peakBytes = (notifyBy) =>
    run({ topology: star(17), workload: { kind: "incast", size: "1MB" } }, { notifyBy }).link("leaf0", "host0")
      .peak_queue_bytes;
  expect(peakBytes("switch")).toBeLessThan(0.7 * peakBytes("ack"));
});

test("rates settle far sooner than under DCQCN when a flow joins and leaves", () => {
  const scenario = { topology: star(3), workload: flows([1, 0, "60MB"], [2, 0, "12MB", "1ms"]) };
  const [own, dcqcn] = [run(scenario), simulate(scenario)].map(({ summary }) => summary.convergence);
  expect(own).toMatchObject({ phases: 3, unsettled: 0 });
  expect(own.settlingUs.max).toBeLessThan(50);
  expect(dcqcn.settlingUs.mean).toBeGreaterThan(500);
});

test("on short queues that trim, its thresholds shrink to fit", () => {
  const { summary } = run({ topology: star(33), fabric: "ultra-ethernet", workload: { kind: "incast", size: "2MB" } });
  expect(summary.durationUs).toBeLessThan(1.05 * 32 * 160 * (4160 / 4096));
  expect(summary.packets.trimmed).toBeLessThan(summary.packets.data / 10);
});
