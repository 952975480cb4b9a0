import { expect, test } from "vitest";
import { checkScenario, plan } from "../../src/index.js";
import { runFlow } from "../flow/support.js";
import { simulate } from "../support/simulate.js";

const topology = { kind: "leaf-spine", leaves: 2, spines: 3, hostsPerLeaf: 3 };
const link = ["leaf0", "spine0"];
const workload = { kind: "many-to-many", size: 40_960 };
const exchange = (faults, more) => ({ topology, jobs: [{ start: "5us", workload }], faults, ...more });
const planOf = ({ summary }) => summary.jobs[0].exchange.plan;

test.each([
  ["roce", workload, { link }],
  ["infiniband", { ...workload, schedule: "virtual-destination" }, { link, at: "5us" }],
  [
    "ultra-ethernet",
    { kind: "all-to-all", algorithm: "optimal", size: 240_000 },
    { link: link.toReversed(), oneWay: true },
  ],
  ["rapidio", { ...workload, size: 2560, iterations: 2 }, { link, for: "1s" }],
])("on %s, %j is as fast with a dead spine as with none there", (fabric, own, fault) => {
  const jobs = [{ start: "5us", workload: own }];
  const cut = simulate({ topology, fabric, jobs, faults: [{ ...fault, down: true }] });
  const smaller = simulate({ topology: { ...topology, spines: 2 }, fabric, jobs });
  expect(cut.summary.status).toBe("complete");
  expect(cut.summary.packets.resent).toBe(0);
  expect(planOf(cut)).toEqual(planOf(smaller));
  expect(cut.summary.durationUs / smaller.summary.durationUs).toBeLessThan(1.05);
});

test("a fault that is over by the start changes no plan", () => {
  expect(planOf(simulate(exchange([{ link, down: true, for: "5us" }]))).slots).toBe(50);
});

test("a slowed cable is avoided or has longer slots, whichever is quicker, unless it soon recovers", () => {
  const healthy = planOf(simulate(exchange([], { topology: { ...topology, spines: 2 } })));
  // Each leaf sends 3 x 3 x 10 units up, and each host 50.
  const tapered = (fault) => planOf(simulate(exchange([{ link, ...fault }], { topology: { ...topology, spines: 2 } })));
  expect(tapered({ rate: "10%" })).toMatchObject({ slots: 90, slotUs: healthy.slotUs });
  expect(tapered({ rate: "80%" }).slotUs).toBeCloseTo(healthy.slotUs / 0.8, 5);
  expect(tapered({ rate: "10%", for: "6us" })).toEqual(healthy);
});

test.each([
  ["packets", simulate, {}],
  ["sprayed packets", simulate, { fabric: { kind: "ultra-ethernet", convergence: "50us" } }],
  ["source routes", simulate, { transport: { congestion: "libra" } }],
  ["flows", runFlow, {}],
])("with %s, pairs follow the routes round a cable that fails later", (_, run, more) => {
  const { summary } = run(exchange([{ link, at: "8us", down: true }], { fabric: { convergence: "50us" }, ...more }));
  expect(summary.status).toBe("complete");
  expect(summary.durationUs).toBeGreaterThan(50);
  expect(summary.durationUs).toBeLessThan(1000);
});

test("an exchange waits for the only way, if that comes back", () => {
  const faults = [
    { link, down: true },
    ...[1, 2].map((at) => ({ link: ["leaf0", `spine${at}`], down: true, for: "30us" })),
  ];
  const run = simulate(exchange(faults));
  expect(run.summary.status).toBe("complete");
  expect(run.link("spine0", "leaf1").payload_bytes + run.link("leaf1", "spine0").payload_bytes).toBe(0);
});

test("the tables of a plan avoid a dead cable, for responses too, and a plan with no way round is refused", async () => {
  const planned = await plan(await checkScenario(exchange([{ link, down: true }])));
  expect(planned.warnings).toEqual([]);
  expect([...new Set(planned.routes().map((row) => row.switch))]).toEqual(["leaf0", "leaf1", "spine1", "spine2"]);
  const later = await plan(await checkScenario(exchange([{ link, at: "6us", down: true }])));
  expect(later.warnings).toEqual([expect.stringMatching(/later/)]);
  const cutOff = await checkScenario(exchange([{ link: [0, "leaf0"], down: true }]));
  await expect(plan(cutOff)).rejects.toThrow(/host0 -> leaf0 is down .* no way round/);
});
