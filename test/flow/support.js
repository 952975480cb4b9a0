import { flowRecords, linkRecords } from "../../src/results/tables.js";
import { checkForFlowEngine } from "../../src/simulation/flow-limits.js";
import { FlowSimulation } from "../../src/simulation/flow-simulation.js";
import { buildModel } from "../../src/simulation/model.js";
import { summarise } from "../../src/summary/summary.js";
import { experimentOf } from "../support/simulate.js";

export const topology = { kind: "leaf-spine", leaves: 4, spines: 4, hostsPerLeaf: 4 };

export function modelOf(scenario, algorithms) {
  const model = buildModel(experimentOf({ topology, engine: "flow", ...scenario }, algorithms), algorithms);
  checkForFlowEngine(model);
  return model;
}

export function runFlow(scenario, algorithms) {
  const simulation = new FlowSimulation(modelOf(scenario, algorithms), { timeline: true });
  while (simulation.advance(1e6));
  const results = simulation.finish();
  const summary = summarise(results);
  const links = [...linkRecords(results)];
  return {
    results,
    summary,
    links,
    flows: flowRecords(results),
    kinds: summary.findings.map(({ kind }) => kind),
    link: (from, to) => links.find((row) => row.from === from && row.to === to),
  };
}
