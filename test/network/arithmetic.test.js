import fc from "fast-check";
import { expect, test } from "vitest";
import { randomLink } from "../support/random-scenarios.js";
import { chain, flows, graph, simulate } from "../support/simulate.js";
import { sampleOrAll } from "../support/size.js";

const none = { congestion: "none" };
const star = (hosts) => ({ kind: "star", hosts });

test("one packet takes its serialisation and the delays, there and back", () => {
  const {
    flows: [flow],
    summary,
  } = simulate({
    topology: star(2),
    fabric: { switchDelay: "300ns" },
    workload: flows([0, 1, 1000, "7us"]),
  });
  const therePs = 2 * 1082 * 80 + 2e6 + 300_000;
  const backPs = 2 * 86 * 80 + 2e6 + 300_000;
  expect(flow).toMatchObject({ start_us: 7, fct_us: (therePs + backPs) / 1e6, slowdown: 1 });
  expect(summary.packets.delayUs).toMatchObject({ mean: therePs / 1e6, max: therePs / 1e6 });
  expect(summary.packets.delayUs.p50).toBeCloseTo(therePs / 1e6, 2);
});

test("a lone flow of any size on any path takes exactly its ideal time", () => {
  const size = fc.oneof(
    fc.nat(300_000),
    fc.tuple(fc.nat(3), fc.nat(3)).map(([packets, extra]) => packets * 1000 + extra),
  );
  const check = (links, bytes, timeStep) => {
    const fabric = { mtu: 1000, framing: { timeStep } };
    const [flow] = simulate({ topology: chain(links), fabric, transport: none, workload: flows([0, 1, bytes]) }).flows;
    expect(flow.fct_us).toBe(flow.ideal_us);
  };
  const path = fc.array(randomLink, { minLength: 1, maxLength: 7 });
  fc.assert(fc.property(path, size, fc.constantFrom("1ps", "1ns"), check), { seed: 3, numRuns: sampleOrAll(100, 300) });
});

test.each([1000, 50_000])("pauses never starve a lone flow's slow link, with %i ns links", (ns) => {
  const topology = chain([
    [400, ns],
    [100, ns],
    [25, ns],
  ]);
  const {
    flows: [flow],
    summary,
  } = simulate({ topology, transport: none, workload: flows([0, 1, "120MB"]) });
  expect(summary.packets.pauses).toBeGreaterThan(0);
  expect(flow.slowdown).toBeCloseTo(1, 5);
});

test("the ideal time is that of the fastest shortest path", () => {
  const topology = graph(2, [
    [0, 2],
    [2, 3, 25],
    [2, 4],
    [3, 5],
    [4, 5],
    [5, 1],
  ]);
  const spaced = Array.from({ length: 40 }, (_, i) => [0, 1, "100KB", `${i}ms`]);
  const slowdowns = simulate({ topology, transport: none, workload: flows(...spaced) }).flows.map(
    (flow) => flow.slowdown,
  );
  expect(Math.min(...slowdowns)).toBe(1);
  expect(Math.max(...slowdowns)).toBeGreaterThan(2);
});

test.each([
  ["25Gbps", 4096, 3125],
  ["50Gbps", 1024, 6250],
])("a long flow at %s with MTU %i loses 82 bytes a packet to framing", (rate, mtu, lineMBps) => {
  const [flow] = simulate({ topology: { ...star(2), rate }, fabric: { mtu }, workload: flows([0, 1, "64MiB"]) }).flows;
  expect(flow.bytes / flow.fct_us / ((lineMBps * mtu) / (mtu + 82))).toBeCloseTo(1, 3);
});

test("times stay exact to the picosecond after hours", () => {
  const [early, late] = simulate({
    topology: star(2),
    workload: flows([0, 1, "1MB"], [0, 1, "1MB", "8000.000000123s"]),
  }).flows;
  expect(late.fct_us).toBe(early.fct_us);
});

test("flows of one host take turns, and a fixed rate or window holds a flow to it", () => {
  const run = (congestion, ...list) =>
    simulate({ topology: star(4), transport: { congestion }, workload: flows(...list) }).flows;
  for (const flow of run("none", [0, 1, "4MB"], [0, 2, "4MB"], [0, 3, "4MB"]))
    expect(flow.slowdown).toBeCloseTo(2.97, 1);
  const [paced] = run({ kind: "none", rate: "10Gbps" }, [0, 1, 101 * 4096]);
  const rttPs = 2 * (4178 + 86) * 80 + 4e6;
  expect(paced.fct_us).toBe((100 * 4178 * 800 + rttPs) / 1e6);
  expect(run({ kind: "none", window: 4096 }, [0, 1, 100 * 4096])[0].fct_us).toBe((100 * rttPs) / 1e6);
});
