import fc from "fast-check";
import { expect, test } from "vitest";
import { leadersOf } from "../../src/packet/partitions.js";
import { buildModel } from "../../src/simulation/model.js";
import { Shard } from "../../src/simulation/shard.js";
import { Simulation } from "../../src/simulation/simulation.js";
import { losslessFabric, randomFaultyScenario, randomScenario } from "../support/random-scenarios.js";
import { experimentOf, finish } from "../support/simulate.js";
import { sampleOrAll } from "../support/size.js";

/** Convergence is measured between windows, which keeps all partitions level. */
const modelOf = (scenario) => buildModel(experimentOf({ ...scenario, measure: { convergence: { maxFlows: 0 } } }));

const PERMUTATION = {
  topology: { kind: "fat-tree", k: 4 },
  jobs: [{ workload: { kind: "permutation", size: "200KB" } }],
};

test("results and timeline are the same whether or not partitions lead", () => {
  let leads = 0;
  const check = (scenario, stop, timeline) => {
    const [leading, level] = [0, 1].map(() => new Shard(modelOf({ ...scenario, stop }), { timeline }));
    level.mayLead = false;
    const { engine } = leading.network;
    const [ahead, behind] = [finish([leading]), finish([level])];
    if (engine.ledPs.some((atPs) => atPs >= 0)) leads++;
    expect(ahead.text).toBe(behind.text);
    expect(ahead.results.timeline).toEqual(behind.results.timeline);
  };
  const scenario = fc.oneof(randomScenario(losslessFabric), randomFaultyScenario);
  const stop = fc.constantFrom(undefined, undefined, "20.5us", "21.5us");
  fc.assert(fc.property(scenario, stop, fc.boolean(), check), { seed: 3, numRuns: sampleOrAll(8, 80) });
  check({ ...PERMUTATION, jobs: [{ workload: { kind: "incast", size: "1MB" } }] }, undefined, true);
  expect(leads).toBeGreaterThan(sampleOrAll(2, 20));
});

test("a run that is cut short has all its partitions at one time", () => {
  for (let steps = 5; steps < 9; steps++) {
    const [leading, level] = [0, 1].map(() => new Shard(modelOf(PERMUTATION)));
    level.mayLead = false;
    const [ahead, behind] = [leading, level].map((shard) => new Simulation([shard]));
    for (let step = 0; step < steps; step++) ahead.advance(0);
    while (behind.progress().nowPs < ahead.progress().nowPs) behind.advance(0);
    expect(ahead.finish().ports).toEqual(behind.finish().ports);
  }
});

test("a fat-tree's leaves lead, but not those whose pod is shared with another shard", () => {
  const { routes, partitions } = modelOf(PERMUTATION);
  const { nodes } = routes.wiring.topology;
  const leading = (owned) => {
    const leaders = leadersOf(routes.wiring, partitions, owned);
    return nodes.filter((node, id) => node.isSwitch && leaders[partitions.of[id]]).map(({ name }) => name);
  };
  const leaves = nodes.map(({ name }) => name).filter((name) => name.startsWith("leaf"));
  const owned = new Uint8Array(partitions.count).fill(1);
  expect(leading(owned)).toEqual(leaves);
  owned[partitions.of[nodes.findIndex(({ name }) => name.startsWith("spine"))]] = 0;
  expect(leading(owned)).toEqual(leaves.slice(2));
});
