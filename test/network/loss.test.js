import { afterEach, expect, test, vi } from "vitest";
import { Ports } from "../../src/packet/ports.js";
import { flows, simulate } from "../support/simulate.js";
import { sampled } from "../support/size.js";

const PACKETS = 245;
const scenario = {
  topology: { kind: "star", hosts: 2 },
  transport: { congestion: "none", timeout: "100us" },
  workload: flows([0, 1, "1MB"]),
};

/** Loses the packets that host `port` sends with these ordinal numbers, from 1. */
function losing(port, ...ordinals) {
  let sent = 0;
  vi.spyOn(Ports.prototype, "isLost").mockImplementation((from) => from === port && ordinals.includes(++sent));
  const {
    flows: [flow],
    summary,
  } = simulate({ ...scenario, fabric: { loss: 0.5 } });
  expect(summary.jobs[0].deliveredBytes).toBe(1e6);
  return { lateUs: flow.fct_us - flow.ideal_us, ...summary.packets };
}

afterEach(() => vi.restoreAllMocks());

test("losing a packet in the middle costs one round trip, without a timeout", () => {
  const run = losing(0, 100);
  // The NACK is caused by the next packet, and takes a round trip of 14.01 packet times.
  expect(run).toMatchObject({ dropped: 1, timeouts: 0, resent: 16 });
  expect(run.lateUs).toBeCloseTo(16 * 0.33424, 6);
});

test("losing an ACK in the middle costs nothing", () => {
  expect(losing(1, 100)).toMatchObject({ lateUs: 0, dropped: 1, resent: 0 });
});

test("losing the last ACK draws another from a receiver that has finished", () => {
  expect(losing(1, PACKETS)).toMatchObject({ timeouts: 1, resent: 1 });
});

test("the timeout doubles while nothing gets through", () => {
  const run = losing(0, PACKETS, PACKETS + 1, PACKETS + 2);
  expect(run.timeouts).toBe(3);
  // The third wait is 400 us, and up to half as long again.
  expect(run.lateUs).toBeGreaterThan(703);
  expect(run.lateUs).toBeLessThan(905);
});

test("a flow that never gets through gives up, and says so", () => {
  const { summary } = simulate({ ...scenario, fabric: { loss: 1 }, transport: { ...scenario.transport, retries: 3 } });
  expect(summary).toMatchObject({ status: "incomplete", packets: { timeouts: 4, resent: PACKETS + 2 } });
  expect(summary.findings[0].text).toMatch(/1 flow gave up .* host0 -> host1/);
});

test.each(sampled(3, ["none", "dcqcn", "hpcc", "timely", "dctcp"]))(
  "%s delivers every byte once with one packet in 1,000 lost, over 20 seeds",
  (congestion) => {
    let dropped = 0;
    for (let seed = 1; seed <= 20; seed++) {
      const { summary } = simulate({
        seed,
        topology: { kind: "leaf-spine", leaves: 2, spines: 2, hostsPerLeaf: 4 },
        fabric: { loss: 0.001 },
        transport: { congestion },
        workload: { kind: "permutation", size: "300KB" },
      });
      expect(summary).toMatchObject({ status: "complete", jobs: [{ deliveredBytes: 8 * 300_000 }] });
      dropped += summary.packets.dropped;
    }
    expect(dropped).toBeGreaterThan(40);
  },
);

test.each(["never", "500us"])(
  "a lone flow that overflows a deep queue finishes, with NACKs repeated %s",
  (nackInterval) => {
    const { summary } = simulate({
      topology: { kind: "leaf-spine", leaves: 2, spines: 1, hostsPerLeaf: 1, uplinkRate: "25Gbps" },
      fabric: { pfc: "off" },
      transport: { congestion: "none", nackInterval },
      workload: flows([0, 1, "20MB"]),
      stop: "50ms",
    });
    expect(summary.status).toBe("complete");
  },
);

test("senders that overflow a small buffer together all finish", () => {
  const { summary } = simulate({
    topology: { kind: "star", hosts: 129 },
    fabric: { pfc: "off", buffer: "4MB" },
    workload: { kind: "incast", size: "200KB" },
  });
  expect(summary.status).toBe("complete");
  expect(summary.packets.timeouts).toBeGreaterThan(128);
});

test("a lossless fabric never times out, however long packets wait", () => {
  const { summary } = simulate({
    topology: { kind: "star", hosts: 400, rate: "10Mbps" },
    transport: { congestion: "none" },
    workload: { kind: "incast", size: "20KB" },
  });
  expect(summary.packets).toMatchObject({ timeouts: 0, resent: 0 });
  expect(summary.durationUs).toBeGreaterThan(6e6);
});
