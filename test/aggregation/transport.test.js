import { expect, test } from "vitest";
import { AGGREGATION_SCHEMES } from "../support/random-aggregation.js";
import { simulate, sum } from "../support/simulate.js";

const topology = { kind: "leaf-spine", leaves: 2, spines: 2, hostsPerLeaf: 4 };
const server = { kind: "parameter-server", server: 4, size: 24_800 };
const tenant = (transport, workload = server) => ({ topology, jobs: [{ hosts: [0, 1, 2], transport, workload }] });
const none = (limits) => ({ congestion: { kind: "none", ...limits } });

test.each(AGGREGATION_SCHEMES)("under %s, workers keep to a fixed rate, and resend nothing for it", (aggregation) => {
  // 99 gaps of 306 B, each longer than the 200 us after which a worker would resend.
  const { summary } = simulate({ ...tenant(none({ rate: "10Mbps" })), aggregation });
  expect(summary.durationUs / (99 * 244.8)).toBeCloseTo(1, 2);
  expect(summary.packets).toMatchObject({ resent: 0, timeouts: 0 });
});

test("an in-network all-reduce keeps to a share of the line rate from buffer to buffer, and through loss", () => {
  const workload = { kind: "all-reduce", algorithm: "in-network", size: 100_000, fragment: 1000, iterations: 2 };
  const scenario = tenant(none({ rate: "1%" }), workload);
  expect(simulate(scenario).summary.durationUs / (199 * 8.464)).toBeCloseTo(1, 1);
  const { summary } = simulate({ ...scenario, fabric: { loss: 0.02 } });
  expect(summary.status).toBe("complete");
  expect(summary.durationUs).toBeGreaterThan(199 * 8.464);
});

test.each(["static", "flexina"])("under %s, a fixed window limits the fragments in flight", (aggregation) => {
  const { summary } = simulate({ ...tenant(none({ window: 4 * 248 })), aggregation });
  expect(summary.jobs[0].aggregation.meanWindow).toBe(4);
  // 25 round trips of 8 links.
  expect(summary.durationUs).toBeGreaterThan(25 * 8);
});

test.each(["roce", "infiniband"])("on %s, fragments are marked unless the fabric or the job has ecn off", (kind) => {
  const marks = (fabric, transport) => {
    const scenario = { ...tenant(transport, { ...server, size: 200_000 }), aggregation: { kind: "none", ecn: "2KB" } };
    return sum(simulate({ ...scenario, fabric: { kind, ...fabric } }).results.ports.marks);
  };
  expect(marks({})).toBeGreaterThan(0);
  expect([marks({ ecn: "off" }), marks({}, { ecn: "off" })]).toEqual([0, 0]);
});
