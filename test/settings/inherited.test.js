import { expect, test } from "vitest";
import { parseOverride } from "../../src/formats/overrides.js";
import { ScenarioSource } from "../../src/formats/scenario-file.js";
import { checkSource } from "../../src/runtime/load.js";
import { checkScenario, transportOf } from "../../src/simulation/scenario.js";

const workload = { kind: "incast", size: 1000 };
const BASE = { topology: { kind: "star", hosts: 4 }, jobs: [{ workload }] };
const OWN_JOB = {
  jobs: [
    { workload },
    { name: "own", transport: { congestion: "libra" }, workload },
    { transport: { congestion: "dctcp" }, workload },
  ],
};

async function inForce(data, sets) {
  const { scenario } = await checkSource(new ScenarioSource(data, ".").with(sets.map(parseOverride)));
  return scenario.jobs.map((_, job) => ({ ecn: scenario.fabric.ecn, ...transportOf(scenario, job) }));
}

test.each([
  [{}, ["transport.congestion=dctcp"]],
  [{}, ["transport.congestion=libra"]],
  [{}, ["transport.congestion=libra", "transport.balancing=ecmp", "fabric.ecn.pmax=0.2"]],
  [{}, ["jobs.0.transport.congestion=nscc"]],
  [{ transport: { congestion: "libra" } }, ["transport.congestion=dcqcn"]],
  [{ fabric: "infiniband" }, ["transport.congestion=dcqcn"]],
  [{ fabric: "ultra-ethernet" }, ["transport.congestion=hpcc"]],
  [{ fabric: "ultra-ethernet" }, ["transport.balancing=libra"]],
  [
    { fabric: { ecn: { kmin: "9KB" } }, transport: { balancing: "spray", baseRtt: "9us" } },
    ["transport.congestion=libra"],
  ],
  [OWN_JOB, ["jobs.own.transport.congestion=dctcp", "jobs.2.transport.congestion=hpcc"]],
  [{ ...OWN_JOB, fabric: { ecn: { pmax: 1 } } }, ["jobs.2.transport.congestion=dcqcn"]],
])("the record of %j takes %j as its source does", async (changes, sets) => {
  const source = { ...BASE, ...changes };
  expect(await inForce(checkScenario(source), sets)).toEqual(await inForce(source, sets));
});

test("a scenario that is no record keeps what it says", async () => {
  const [{ balancing }] = await inForce({ ...BASE, transport: { balancing: "ecmp" } }, ["transport.congestion=libra"]);
  expect(balancing.kind).toBe("ecmp");
});
