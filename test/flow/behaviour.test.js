import { expect, test } from "vitest";
import { BALANCERS } from "../../src/balancing/registry.js";
import { CONGESTION_CONTROLS } from "../../src/congestion/registry.js";

const described = [...CONGESTION_CONTROLS, ...BALANCERS].filter(({ flowEngine }) => flowEngine);

test.each(described)("$name tells the flow engine only of parameters that it has", ({ params, flowEngine }) => {
  const { uses = [], needsPackets = [], limits = [], atFullRate = {}, pathCount = [], feedbackGain = [] } = flowEngine;
  const named = [uses, needsPackets, limits, Object.keys(atFullRate), pathCount, feedbackGain].flat();
  expect(Object.keys(params)).toEqual(expect.arrayContaining(named));
});
