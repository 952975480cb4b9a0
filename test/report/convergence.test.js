import { expect, test } from "vitest";
import { defineCongestionControl } from "../../src/congestion/api.js";
import { maxMinRates } from "../../src/results/convergence/fair-rates.js";
import { fairnessRecords, settlingRecords } from "../../src/results/convergence/tables.js";
import { flows, simulate } from "../support/simulate.js";

const star = { kind: "star", hosts: 3 };

/** The n-th flow sends at `rates[n](nowUs)` Gb/s. */
function scripted(rates, scenario) {
  let made = 0;
  const create = () => {
    const gbps = rates[made++];
    return {
      rateBps: 1e11,
      windowBytes: Number.POSITIVE_INFINITY,
      beforeSend(nowPs) {
        this.rateBps = gbps(nowPs / 1e6) * 1e9;
      },
    };
  };
  const script = defineCongestionControl({ name: "script", summary: "", params: {}, create });
  const workload = flows([1, 0, "1GB"], [2, 0, "1GB", "200us"]);
  const all = { topology: star, workload, fabric: { mtu: 1000 }, stop: "1ms", ...scenario };
  return simulate({ ...all, transport: { congestion: "script" } }, { congestion: [script] });
}

test("max-min rates fill the tightest link first", () => {
  const loads = [
    [
      [0, 1],
      [1, 1],
    ],
    [[0, 1]],
    [[1, 1]],
    [[1, 1]],
    [
      [2, 0.5],
      [0, 0.5],
    ],
  ].map((load) => new Map(load));
  expect([...maxMinRates(loads, (port) => [90, 30, 20][port])]).toEqual([10, 60, 10, 10, 40]);
});

test("Jain's index and utilisation follow from the rates, and settling from when they became fair", () => {
  const { results, summary } = scripted([(us) => (us < 200 ? 100 : us < 600 ? 60 : 50), (us) => (us < 600 ? 20 : 50)]);
  const unfair = fairnessRecords(results).find(({ fromUs }) => fromUs > 300);
  expect(unfair.jain).toBeCloseTo(80 ** 2 / (2 * (60 ** 2 + 20 ** 2)), 1.7);
  expect(unfair.utilization).toBeCloseTo(0.8, 1.7);
  const [alone, joined] = settlingRecords(results);
  expect(alone).toMatchObject({ fromUs: 0, toUs: 200, flows: 1, joined: 1, left: 0 });
  // The first window that passes may begin up to its own 42 us before the change is acknowledged.
  expect(joined.settlingUs).toBeGreaterThan(404 - 42);
  expect(joined.settlingUs).toBeLessThan(404);
  expect(summary.convergence).toMatchObject({ phases: 2, unsettled: 0, settlingUs: { max: joined.settlingUs } });
});

test("rates that fall away again have not settled, and count with the whole phase", () => {
  const { results, summary } = scripted([(us) => (us < 200 ? 100 : 50), (us) => (us < 900 ? 50 : 10)]);
  expect(settlingRecords(results)[1].settlingUs).toBeNull();
  expect(summary.convergence).toMatchObject({ unsettled: 1, settlingUs: { max: 800 } });
});

test("the thresholds and the measured period are the scenario's", () => {
  const measure = { from: "100us", to: "700us", convergence: { jain: 0.7, utilization: 0.7, share: 0.3 } };
  const { results } = scripted([() => 60, () => 20], { measure });
  expect(settlingRecords(results)).toMatchObject([
    { fromUs: 200, toUs: 700, flows: 2, joined: 1, left: 0, settlingUs: expect.any(Number) },
  ]);
});

test("fair rates allow for other bottlenecks, for spraying and for ACKs", () => {
  const { results } = simulate({
    topology: { kind: "leaf-spine", leaves: 2, spines: 2, hostsPerLeaf: 2, uplinkRate: "25Gbps" },
    fabric: { mtu: 1000 },
    transport: { congestion: "libra" },
    workload: flows([0, 2, "1GB"], [2, 0, "1GB"]),
    stop: "1ms",
  });
  expect(fairnessRecords(results).at(-1).utilization).toBeCloseTo(1, 1.5);
});

test.each([
  ["too many flows", { measure: { convergence: { maxFlows: 1 } } }],
  ["a slowed link", { faults: [{ link: ["host0", "leaf0"], rate: "50%" }] }],
  ["no phase of two windows", { measure: { convergence: { window: "1ms" } } }],
])("nothing is judged with %s", (_, settings) => {
  const scenario = { topology: star, workload: { kind: "incast", size: "4MB" } };
  expect(simulate(scenario).summary.convergence).not.toBeNull();
  expect(simulate({ ...scenario, ...settings }).summary.convergence).toBeNull();
});

test("one starved flow among many keeps a phase unsettled", () => {
  const workload = flows(...Array.from({ length: 32 }, (_, flow) => [1 + (flow % 2), 0, "1GB"]));
  const rates = Array.from({ length: 32 }, (_, flow) => () => (flow === 0 ? 0.01 : 3.2));
  const { convergence } = scripted(rates, { workload }).summary;
  expect(convergence.jain).toBeGreaterThan(0.95);
  expect(convergence.unsettled).toBe(1);
});
