import { expect, test } from "vitest";
import { readTopologyFile } from "../../src/formats/topology-file.js";
import { expectRefusal, fromText } from "./helpers.js";
import { SIMAI } from "./samples.js";

const read = fromText(readTopologyFile);

test("the first switches listed are NVSwitches, and nodes keep their numbers", () => {
  const { format, topology, warnings } = read(SIMAI);
  expect([format, warnings]).toEqual(["simai-topology", []]);
  expect(topology.nodes.slice(3).map(({ name }) => name)).toEqual(["host3", "nvswitch4", "switch5", "nvswitch6"]);
  expect(topology.nodes.filter(({ isNvSwitch }) => isNvSwitch)).toHaveLength(2);
  expect(topology.links.slice(0, 2)).toEqual([
    { a: 0, b: 6, rateBps: 2880e9, delayPs: 25_000, loss: 0 },
    { a: 0, b: 5, rateBps: 400e9, delayPs: 500_000, loss: 0.001 },
  ]);
});

test.each([
  ["a GPU type without digits", (text) => text.replace("H100", "NONE")],
  ["a GPU type of two words", (text) => text.replace("H100", "H100 SXM")],
  ["a line for each kind of switch", (text) => text.replace("6 4 5", "6 4\n5")],
])("reads the same with %s", (_, resave) => expect(read(resave(SIMAI))).toEqual(read(SIMAI)));

test("warns when the links contradict the GPUs per server", () => {
  const { warnings } = read(SIMAI.replace("7 2", "7 8"));
  expect(warnings).toEqual([expect.stringMatching(/^1: .*8 GPUs per server, but nvswitch6 joins 2/)]);
});

test.each([
  ["1 8 H100", "1 9 H100", 1, /declares 9 links.*after 8/],
  ["7 2 2 1", "7 2 2 6", 1, /other switches is "6".*0 to 5/],
  ["6 4 5", "6 4", 3, /last 1 of the 3 switch ids/],
  ["3 5 400", "4 5 400", 10, /joins nvswitch4 to switch5/],
  ["1 5 400", "1 4 400", 1, /host0 and host1 share nvswitch6, but not all/],
])("refuses %j changed to %j", (from, to, line, reason) => {
  expectRefusal(() => read(SIMAI.replace(from, to)), line, reason);
});
