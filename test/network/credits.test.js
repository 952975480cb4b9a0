import fc from "fast-check";
import { expect, test } from "vitest";
import { creditFabric, randomScenario } from "../support/random-scenarios.js";
import { chain, flows, graph, simulate, sum } from "../support/simulate.js";

const star = (hosts) => ({ kind: "star", hosts });
const rapidio = (scenario, fabric) => simulate({ ...scenario, fabric: { kind: "rapidio", ...fabric } });
const PACKET_US = 0.138;

test.each([
  ["cut-through", 0.438],
  ["store-and-forward", 0.852],
])("a packet crosses three %s switches in %s us, beside its four wires", (forwarding, us) => {
  const topology = { kind: "leaf-spine", leaves: 2, spines: 1, hostsPerLeaf: 1 };
  const run = rapidio({ topology, workload: flows([0, 1, 256]) }, { forwarding });
  expect(run.summary.packets.delayUs.max).toBeCloseTo(us + 0.2, 6);
});

test("a lone flow takes exactly its ideal time over links of any rates", () => {
  const links = fc.array(fc.tuple(fc.constantFrom(4, 10, 16, 56), fc.constantFrom(0, 5, 50)), {
    minLength: 1,
    maxLength: 5,
  });
  const forwarding = fc.constantFrom("cut-through", "store-and-forward");
  const check = (own, bytes, mode, ackEvery) => {
    const scenario = { topology: chain(own), transport: { ackEvery }, workload: flows([0, 1, bytes]) };
    expect(rapidio(scenario, { forwarding: mode, buffers: 100 }).flows[0].slowdown).toBe(1);
  };
  fc.assert(fc.property(links, fc.nat(3000), forwarding, fc.constantFrom(0, 4416), check), {
    seed: 1,
    numRuns: 200,
  });
});

test("with cut-through the slower of two cables can be the faster way, and then sets the ideal time", () => {
  // A packet waits longer for the faster cable, since its last bit must follow without a gap.
  const topology = graph(2, [
    [0, 2, 10],
    [2, 3, 16],
    [2, 3, 56],
    [3, 1, 4],
  ]);
  const workload = flows([0, 1, 256]);
  const slowdownWith = (seed) =>
    rapidio({ seed, topology, transport: { balancing: "ecmp" }, workload }).flows[0].slowdown;
  const slowdowns = Array.from({ length: 16 }, (_, seed) => slowdownWith(seed));
  expect(Math.min(...slowdowns)).toBe(1);
  expect(Math.max(...slowdowns)).toBeGreaterThan(1);
});

test("a link carries one buffer's worth in the time that a credit takes to return", () => {
  const run = rapidio({ topology: { ...star(2), delay: "1us" }, workload: flows([0, 1, 256 * 7000]) });
  // There and back, through the switch, and the packet's own time in leaving it.
  const loopUs = 2 + 0.1 + PACKET_US;
  expect(run.flows[0].fct_us / 1000).toBeCloseTo(loopUs, 2);
  expect(run.link("host0", "leaf0").paused_us / 1000).toBeCloseTo(loopUs - 7 * PACKET_US, 2);
});

test("an output serves its inputs in turn, however many flows each has", () => {
  const topology = graph(5, [
    ...[0, 1].map((host) => [host, 5, 16, 50]),
    ...[2, 3, 4].map((host) => [host, 6, 16, 50]),
    [5, 6, 16, 50],
  ]);
  const run = rapidio({ topology, workload: flows(...[1, 2, 3, 4].map((src) => [src, 0, 256_000])) });
  const shares = run.flows.map((flow) => flow.fct_us / (1000 * PACKET_US));
  for (const [row, share] of [2, 4, 4, 4].entries()) expect(shares[row]).toBeCloseTo(share, 1);
  expect(run.link("switch5", "host0").peak_queue_bytes).toBeLessThanOrEqual(2 * 7 * 276);
});

test("a blocked packet holds up those behind it, unless they have another lane", () => {
  const topology = { kind: "leaf-spine", leaves: 2, spines: 1, hostsPerLeaf: 6 };
  const victimUs = (lane) => {
    const incast = flows(...[0, 8, 9, 10].map((src) => [src, 6, "1MB"]));
    const jobs = [{ workload: incast }, { lane, start: "10us", workload: flows([1, 7, 256_000]) }];
    return rapidio({ topology, jobs }).flows[4].fct_us / (1000 * PACKET_US);
  };
  // It alternates with a flow that gets a quarter of a link; in a lane of its own it has the other three quarters.
  expect(victimUs(0) / 4).toBeCloseTo(1, 1);
  expect(victimUs(1)).toBeCloseTo(4 / 3, 1);
});

test("packets to random outputs saturate a switch near 2 - sqrt(2) of its rate", () => {
  const workload = { kind: "many-to-many", senders: 64, receivers: 64, size: 256, schedule: "random" };
  const jobs = Array.from({ length: 20 }, (_, job) => ({ name: job, hosts: "all", workload }));
  const load = (20 * 64 * PACKET_US) / rapidio({ topology: star(128), jobs }).summary.durationUs;
  // Karol, Hluchyj and Morgan's limit for input queues is 0.586.
  expect(load).toBeGreaterThan(0.56);
  expect(load).toBeLessThan(0.63);
});

test("d-mod-k sends all traffic for a host down one spine and core", () => {
  const topology = { kind: "fat-tree", pods: 3, leavesPerPod: 3, hostsPerLeaf: 3 };
  for (const dst of [9, 13, 17, 26]) {
    const run = rapidio({ topology, workload: flows(...[0, 4, 8].map((src) => [src, dst, 100])) });
    const used = run.links.filter((link) => link.payload_bytes === 300).map((link) => link.to);
    const spine = (pod) => `spine${3 * pod + (dst % 3)}`;
    const core = `core${(dst % 3) + 3 * (Math.floor(dst / 3) % 3)}`;
    expect(used.sort()).toEqual([core, `host${dst}`, `leaf${Math.floor(dst / 3)}`, spine(Math.floor(dst / 9))]);
  }
});

test.each([{}, { parallelLinks: 2, oversubscription: 2 }])(
  "under d-mod-k no shift collides on a full fat-tree %o",
  (more) => {
    const topology = { kind: "fat-tree", pods: 2, leavesPerPod: 4, hostsPerLeaf: 4, ...more };
    for (const shift of [1, 5, 16, 19]) {
      const list = Array.from({ length: 32 }, (_, src) => [src, (src + shift) % 32, 256]);
      expect(Math.max(...rapidio({ topology, workload: flows(...list) }).links.map((link) => link.payload_bytes))).toBe(
        256,
      );
    }
  },
);

test("a window smaller than the spacing of ACKs does not stall a flow", () => {
  const transport = { congestion: { kind: "none", window: 512 } };
  const run = rapidio({ topology: star(2), transport, workload: flows([0, 1, "100KB"]) });
  expect(run.summary).toMatchObject({ status: "complete", packets: { timeouts: 0 } });
});

test("a stall that the run's end cuts short is counted", () => {
  // The sender spends its credits long before the first can come back.
  const run = rapidio({
    topology: chain([
      [16, 50_000],
      [16, 50],
    ]),
    workload: flows([0, 1, "1MB"]),
    stop: "20us",
  });
  expect(run.summary.packets.pauses).toBe(1);
});

test("a ring of full buffers is named as a deadlock", () => {
  const ring = [0, 1, 2, 3, 4];
  const topology = graph(
    5,
    ring.flatMap((i) => [
      [i, 5 + i, 16, 50],
      [5 + i, 5 + ((i + 1) % 5), 16, 50],
    ]),
  );
  const workload = flows(...ring.map((i) => [i, (i + 2) % 5, "1MB"]));
  // Tables that send everything one way round. Computed routes would not.
  const tables = ring.map((at) => Int32Array.from(ring, (host) => 2 * at + (host === at ? 0 : 1)));
  topology.forwarding = [...ring.map(() => undefined), ...tables];
  const { summary, results } = rapidio({ topology, workload });
  expect(summary.findings[0].text).toMatch(/^Credit deadlock/);
  // Every credit that is out stands for a packet in a buffer.
  expect(sum(results.ports.owedCredits)).toBe(sum(results.ports.queuedBytes) / 276);
  expect(sum(results.ports.owedCredits)).toBe(10 * 7);
});

test("nothing is dropped or resent, every credit returns, and no flow beats its ideal time", () => {
  let stalled = 0;
  const check = (scenario) => {
    const { summary, results, flows: rows } = simulate(scenario);
    expect(summary).toMatchObject({ status: "complete", packets: { dropped: 0, resent: 0 } });
    expect(results.ports.owedCredits.filter(Boolean)).toHaveLength(0);
    expect(sum(results.jobs.map((job) => job.counters.deliveredBytes))).toBe(sum(rows.map((flow) => flow.bytes)));
    expect(rows.filter((flow) => !(flow.fct_us >= flow.ideal_us))).toEqual([]);
    stalled += Math.sign(summary.packets.pauses);
  };
  fc.assert(fc.property(randomScenario(creditFabric), check), { seed: 2, numRuns: 50 });
  expect(stalled).toBeGreaterThan(20);
});
