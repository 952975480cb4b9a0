import { expect, test } from "vitest";
import { flows, simulate } from "../support/simulate.js";

const FABRICS = ["roce", "ultra-ethernet", "infiniband", "rapidio"];
const star = (hosts) => ({ kind: "star", hosts });
const outage = (fabric, times, more) =>
  simulate({
    topology: star(2),
    fabric,
    workload: flows([0, 1, "1MB"]),
    faults: [{ at: "10us", link: ["host0", "leaf0"], down: true, ...times }],
    ...more,
  }).summary;

test.each([
  ["infiniband", "d-mod-k"],
  ["infiniband", "adaptive"],
  ["rapidio", "d-mod-k"],
  ["roce", "spray"],
])("on %s under %s, back-pressure makes only the flow that lost a packet resend", (kind, balancing) => {
  const scenario = {
    topology: { kind: "leaf-spine", leaves: 5, spines: 2, hostsPerLeaf: 8 },
    fabric: { kind, mtu: 4096 },
    transport: { congestion: "none", balancing },
    workload: { kind: "incast", size: "200KB" },
  };
  const healthy = simulate(scenario).summary;
  const { durationUs, packets } = simulate({
    ...scenario,
    faults: [{ at: "8us", link: ["host39", "leaf4"], down: true, for: "1us" }],
  }).summary;
  expect(packets.dropped).toBeGreaterThan(0);
  // That flow has 49 packets. A timeout and a NACK can each send them again.
  expect(packets.resent).toBeLessThanOrEqual(2 * 49);
  expect(durationUs / healthy.durationUs).toBeLessThan(1 + 2 / 39);
});

test.each(FABRICS)("on %s a flow outlasts an outage of seconds, and resumes within a fifth of it", (fabric) => {
  for (const ms of [300, 5000]) {
    const { status, durationUs, packets } = outage(fabric, { for: `${ms}ms` });
    expect(status).toBe("complete");
    // The wait is an eighth of the silence, and up to half as long again.
    expect(durationUs / (1000 * ms)).toBeLessThan(1 + 1.5 / 8 + 0.01);
    expect(packets.timeouts).toBeLessThan(150);
  }
});

test.each(FABRICS)("on %s a flow gives up after giveUp, whatever its timeout", (fabric) => {
  for (const timeout of ["auto", "50us"]) {
    const transport = { giveUp: "20ms", timeout };
    expect(outage(fabric, { for: "16ms" }, { transport }).status).toBe("complete");
    const { status, findings } = outage(fabric, { for: "21ms" }, { transport });
    expect(status).toBe("incomplete");
    expect(findings.map(({ text }) => text).join()).toMatch(/transport\.giveUp/);
  }
});

test.each(["ultra-ethernet", "infiniband"])("on %s a flapping link costs no window its flow for long", (fabric) => {
  for (const congestion of ["nscc", "libra", "hpcc", "dctcp", "facc"]) {
    for (const [down, every] of [
      ["10us", "20us"],
      ["25us", "50us"],
      ["200us", "400us"],
    ]) {
      const { status, durationUs } = outage(fabric, { for: down, every }, { transport: { congestion } });
      expect(status).toBe("complete");
      // Alone it takes 85 us, and the link is up half of the time.
      expect(durationUs).toBeLessThan(15 * 2 * 85);
    }
  }
});

test("a sum resends nothing for a loss in another tenant", () => {
  const sum = (hosts, more) => ({
    hosts,
    workload: { kind: "all-reduce", size: "1MB", algorithm: "in-network" },
    ...more,
  });
  const { summary, results } = simulate({
    topology: star(8),
    aggregation: { kind: "flexina", resend: "1us" },
    jobs: [sum([0, 1, 2, 3]), sum([4, 5, 6, 7], { stragglers: [{ rank: 1, delay: "50us" }] })],
    faults: [{ at: "10us", link: ["host1", "leaf0"], down: true, for: "5us" }],
  });
  expect(summary.status).toBe("complete");
  expect(results.jobs.map(({ counters }) => Math.sign(counters.resent))).toEqual([1, 0]);
});

test("a background job goes on through an outage that the other job outlasts", () => {
  const { summary, results } = simulate({
    topology: { ...star(4), rate: "1Gbps" },
    jobs: [{ workload: flows([0, 1, "100KB"]) }, { background: true, workload: flows([2, 3, "100KB"]) }],
    faults: [{ at: "10us", link: ["host0", "leaf0"], down: true, for: "100ms" }],
  });
  expect(summary.status).toBe("complete");
  expect(results.jobs[1].endPs).toBeGreaterThanOrEqual(results.jobs[0].endPs);
});

test.each([
  [{ kind: "roce", pfc: "off" }, "ecmp"],
  [{ kind: "roce", pfc: "off" }, "spray"],
  [{ kind: "ultra-ethernet", trimming: false }, "spray"],
])("where buffers can drop, as on %j under %s, a flap costs what it does with PFC", (fabric, balancing) => {
  for (const congestion of ["dcqcn", "nscc", "libra"]) {
    const [lossy, lossless] = [fabric, "roce"].map((own) =>
      outage(own, { for: "10us", every: "20us" }, { transport: { congestion, balancing } }),
    );
    expect(lossy.status).toBe("complete");
    expect(lossy.durationUs / lossless.durationUs).toBeLessThan(2);
  }
});

test("TIMELY does not take a link's losses for a full queue", () => {
  const [timely, none] = ["timely", "none"].map((congestion) =>
    outage("infiniband", { for: "10us", every: "20us" }, { transport: { congestion } }),
  );
  expect(timely.durationUs / none.durationUs).toBeLessThan(1.1);
});

test.each(["static", "flexina", "none"])("a sum under %s ends whenever an outage moves its multicast tree", (kind) => {
  for (const spine of ["spine0", "spine1"]) {
    for (let ns = 0; ns < 9000; ns += 750) {
      const { summary } = simulate({
        topology: { kind: "leaf-spine", leaves: 2, spines: 2, hostsPerLeaf: 2 },
        fabric: { convergence: 0 },
        aggregation: { kind },
        workload: { kind: "all-reduce", size: 1000, algorithm: "in-network" },
        faults: [{ at: `${ns}ns`, link: ["leaf1", spine], down: true, for: "1us" }],
      });
      expect(summary.status).toBe("complete");
    }
  }
});
