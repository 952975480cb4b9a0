import fc from "fast-check";
import { expect, test } from "vitest";
import { creditFabric, randomFaultyScenario, randomScenario } from "../support/random-scenarios.js";
import { sum } from "../support/simulate.js";
import { sampleOrAll } from "../support/size.js";
import { runFlow } from "./support.js";

const withoutLoss = (scenario) => ({
  ...scenario,
  fabric: { ...scenario.fabric, loss: 0 },
  faults: scenario.faults?.filter(({ loss }) => loss === undefined),
});

test.each([
  ["credits", randomScenario(creditFabric)],
  ["faults and every balancer", randomFaultyScenario],
])("with %s, every byte arrives once and no link carries more than it can", (_, scenarios) => {
  const property = fc.property(scenarios.map(withoutLoss), (scenario) => {
    let run;
    try {
      run = runFlow(scenario);
    } catch (error) {
      fc.pre(!error.message.includes("--engine packet"));
      throw error;
    }
    const { results, summary, flows, links } = run;
    const { wiring } = results.model.routes;
    expect(JSON.stringify(summary.findings)).not.toMatch(/NaN|undefined|Infinity/);
    const loads = results.ports.wireBytes.map((bytes, port) => (bytes * 8e6) / wiring.rateBps[port]);
    expect(Math.max(...loads)).toBeLessThanOrEqual(1.01 * summary.durationUs);
    expect(summary.status).toBe("complete");
    const bytes = sum(flows.map((flow) => flow.bytes));
    const received = links.filter((_, port) => !wiring.isSwitch(wiring.neighbourOf(port)));
    expect(sum(summary.jobs.map((job) => job.deliveredBytes))).toBe(bytes);
    expect(Math.abs(sum(received.map((link) => link.payloadBytes)) - bytes)).toBeLessThan(received.length);
    if (results.model.transports.some(({ multiPath }) => multiPath)) return;
    for (const { fctUs, idealUs } of flows) expect(fctUs).toBeGreaterThan(idealUs - 1e-5);
  });
  fc.assert(property, { seed: 1, numRuns: sampleOrAll(20, 60) });
});
