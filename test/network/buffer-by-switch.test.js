import { expect, test } from "vitest";
import { buildModel } from "../../src/simulation/model.js";
import { chain, experimentOf, flows } from "../support/simulate.js";

/** Three switches in a row. The last two are joined by a link whose headroom is 37.5 MB. */
function planOf(bufferBySwitch) {
  const topology = chain([[100], [100], [100, 1e6], [100]]);
  const fabric = { buffer: "1MB", bufferBySwitch, pfc: { headroom: "3delay", reserve: 0 } };
  return buildModel(experimentOf({ topology, fabric, workload: flows([0, 1, 1000]) })).buffer;
}

test("switches that are listed have their own size, and the others keep the fabric's", () => {
  const { poolBytes } = planOf([{ switches: ["switch3", 4], buffer: "40MB" }]);
  expect([...poolBytes.slice(2)]).toEqual([1e6 - 2 * 37_500, 2.5e6 - 37_500, 2.5e6 - 37_500]);
});

test.each([
  [[3], "40MB", /fabric.buffer: 1MB is too small: switch4/],
  [[3, 4], "30MB", /bufferBySwitch.*30MB is too small: switch3/],
  [[3, 4, 3], "40MB", /switch3 is listed twice/],
  [[0], "40MB", /host0 has no buffer/],
  [["switch9"], "40MB", /no node "switch9"/],
])("%j with %s is refused", (switches, buffer, message) => {
  expect(() => planOf([{ switches, buffer }])).toThrow(message);
});
