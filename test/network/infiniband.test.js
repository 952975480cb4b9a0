import { expect, test } from "vitest";
import { flows, simulate } from "../support/simulate.js";

const star = (hosts, more) => ({ kind: "star", hosts, ...more });
const infiniband = (scenario, fabric) => simulate({ ...scenario, fabric: { kind: "infiniband", ...fabric } });

test.each([0, 8, 4096, 4097, 1_000_000])(
  "a lone message of %i bytes takes its host's time, and then the wire's",
  (bytes) => {
    const [flow] = infiniband({ topology: star(2), workload: flows([0, 1, bytes]) }).flows;
    const hostUs = 0.8 + (8 * Math.min(bytes, 16_384)) / 28_000;
    const wireUs = (8 * (bytes + 26 * Math.max(1, Math.ceil(bytes / 4096)) + 30)) / 100_000;
    expect(flow.fct_us).toBeCloseTo(hostUs + wireUs + 2 * (0.05 + 0.09 + 0.05), 5);
    expect(flow.slowdown).toBe(1);
  },
);

test("a host starts one message in each gap", () => {
  const run = infiniband({ topology: star(2), workload: flows(...new Array(11).fill([0, 1, 8])) });
  expect(run.flows[10].fct_us - run.flows[0].fct_us).toBeCloseTo(10 * 0.14, 6);
});

test.each([
  ["SDR", 8],
  ["4xFDR10", 40],
  ["FDR", 54.55],
  ["2xHDR", 100],
  ["ndr", 400],
  ["XDR", 800],
])("%s is %s Gb/s", (rate, gbps) => {
  const [flow] = infiniband({ topology: star(2, { rate, delay: "1us" }), workload: flows([0, 1, "50MB"]) }).flows;
  expect((8 * 50e6 * (4122 / 4096)) / flow.fct_us / 1000 / gbps).toBeCloseTo(1, 1);
  expect(flow.slowdown).toBe(1);
});

/** The first lane's share of a link, while two flows fill it. */
function shareOf(fabric, sources) {
  const jobs = sources.map((src, lane) => ({ lane, workload: flows([src, 0, "100MB"]) }));
  const delivered = infiniband({ topology: star(3), jobs, stop: "1ms" }, fabric).summary.jobs.map(
    (job) => job.deliveredBytes,
  );
  return delivered[0] / (delivered[0] + delivered[1]);
}

test.each([
  [{}, 1 / 2],
  // A packet costs 65 blocks, and a lane sends while it has any left.
  [{ arbitration: [{ lane: 0, weight: 195 }] }, 3 / 4],
  [{ arbitration: [{ lane: 0, priority: "high" }], highLimit: 255 }, 1],
  [{ arbitration: [{ lane: 0, priority: "high" }] }, 1 / 2],
  [{ arbitration: [{ lane: 1, priority: "high" }], highLimit: 4 }, 1 / 5],
])("with %j, lanes share a switch's port and a host's alike", (fabric, share) => {
  expect(shareOf(fabric, [1, 2])).toBeCloseTo(share, 2);
  expect(shareOf(fabric, [1, 1])).toBeCloseTo(share, 2);
});

test("packets to random outputs nearly fill a switch, where FIFOs would stop at 59%", () => {
  const workload = { kind: "many-to-many", senders: 32, receivers: 32, size: 4096, schedule: "random" };
  const jobs = Array.from({ length: 20 }, (_, job) => ({ name: job, hosts: "all", workload }));
  const packetUs = (8 * 4122) / 100_000;
  expect((20 * 32 * packetUs) / infiniband({ topology: star(64), jobs }).summary.durationUs).toBeGreaterThan(0.9);
});

test("an all-to-all on a fabric that does not block takes about as long as on RoCE", () => {
  const scenario = {
    topology: { kind: "leaf-spine", leaves: 4, spines: 8, hostsPerLeaf: 8, rate: "400Gbps" },
    transport: { balancing: "adaptive" },
    workload: { kind: "all-to-all", size: "4MB" },
  };
  expect(infiniband(scenario).summary.durationUs / simulate(scenario).summary.durationUs).toBeLessThan(1.1);
});

test("a congested output fills the buffer that its queue shares, and so slows a flow to another", () => {
  const topology = { kind: "leaf-spine", leaves: 2, spines: 1, hostsPerLeaf: 6 };
  const victimShare = (lane) => {
    const incast = flows(...[0, 8, 9, 10].map((src) => [src, 6, "5MB"]));
    const jobs = [{ workload: incast }, { lane, start: "50us", workload: flows([1, 7, 4096 * 1000]) }];
    const { flows: rows, link } = infiniband({ topology, jobs });
    expect(link("host0", "leaf0").paused_us).toBeGreaterThan(0);
    return 1 / rows[4].slowdown;
  };
  // It alternates with a flow that gets a quarter of a link; in a lane of its own it has the other three quarters.
  expect(victimShare(0)).toBeCloseTo(1 / 4, 1);
  expect(victimShare(1)).toBeCloseTo(3 / 4, 1);
});

test("a buffer smaller than a packet is refused", () => {
  expect(() => infiniband({ topology: star(2), workload: flows([0, 1, 8]) }, { buffer: "4KiB" })).toThrow(
    /at least 4160 bytes/,
  );
});
