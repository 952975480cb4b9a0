import { expect, test } from "vitest";
import { expectRefusal, readFlows } from "./helpers.js";
import { MATRIX } from "./samples.js";

const matrix = (...flows) => `Nodes 4\nConnections ${flows.length}\n${flows.join("\n")}\n`;

test("reads flows and triggers", () => {
  const { format, declaredHosts, rows, flows, warnings } = readFlows(MATRIX);
  expect([format, declaredHosts, warnings]).toEqual(["htsim-matrix", 8, []]);
  expect(rows).toEqual([
    [0, 1, 1000, 40_500_000],
    [2, 3, 2000, Number.NaN],
    [4, 5, 3000, 0],
    [6, 7, 4000, Number.NaN],
  ]);
  expect(flows.triggers).toEqual([
    { name: "7", kind: "barrier", count: 1, targets: [1], onSent: [0], onReceived: [] },
    { name: "9", kind: "barrier", count: 2, targets: [3], onSent: [2], onReceived: [1] },
  ]);
  expect(readFlows(MATRIX.replace("oneshot", "multishot")).flows.triggers[0].kind).toBe("multishot");
});

test.each([
  ["capitals", (text) => text.toUpperCase()],
  ["spaced arrows", (text) => text.replaceAll("->", " -> ")],
])("reads the same with %s", (_, resave) => {
  const { rows, flows } = readFlows(MATRIX);
  expect(readFlows(resave(MATRIX))).toMatchObject({ rows, flows: { triggers: flows.triggers }, warnings: [] });
});

test.each([
  ["ps", 5e6, []],
  ["ns", 5e9, []],
  ["us", 5e12, []],
  ["ignored", 0, [expect.stringMatching(/^3: Start times are ignored/)]],
])("start 5000000 in %s", (unit, startPs, warnings) => {
  const text = matrix("0->1 start 5000000 size 1", "0->1 start 5e6 size 1");
  expect(readFlows(text, unit)).toMatchObject({ rows: Array(2).fill([0, 1, 1, startPs]), warnings });
});

test("messages of one connection follow each other, unless one starts later", () => {
  const message = (id, start, number = "") => `0->1 id ${id} msg ${number} start ${start} size 9`;
  const { flows, warnings } = readFlows(
    matrix(message(1, 0), message(2, 0), message(1, 0, 2), message(1, 0), message(2, 7)),
  );
  expect([...flows.startPs]).toEqual([0, 0, Number.NaN, Number.NaN, 7e6]);
  expect(flows.triggers).toMatchObject([
    { onSent: [0], targets: [2] },
    { onSent: [2], targets: [3] },
  ]);
  expect(warnings).toEqual([expect.stringMatching(/^3: msg/)]);
});

test("prio gets one warning, and failure lines are kept", () => {
  const flows = matrix(...Array(2).fill("0->1 start 0 size 1 prio 5"));
  const { warnings, failures } = readFlows(
    `Failures 2\n${flows}${"failure switch_type AGG switch_id 0 link_id 0\n".repeat(2)}`,
  );
  expect(warnings).toEqual([expect.stringMatching(/^4: prio/)]);
  expect(failures).toEqual([6, 7].map((line) => ({ tier: 1, switchId: 0, uplink: 0, line })));
});

test.each([
  ["count 2", "count 3", /^9: Trigger 9 is activated too few times/],
  ["count 2", "count 1", /^9: Trigger 9 is activated again/],
  ["id 4 trigger 9", "id 4 start 0", /^9: Trigger 9 has no flow waiting/],
  ["id 4 trigger 9", "id 4 start 5 trigger 9", /^7: .*both start and trigger/],
  ["Triggers 2", "Triggers 2\nSeed 5", /^4: The header line "Seed 5" is not read/],
])("warns of %j changed to %j", (from, to, warning) => {
  expect(readFlows(MATRIX.replace(from, to)).warnings).toEqual([expect.stringMatching(warning)]);
});

test.each([
  ["Nodes 8", "Nodes 1e12", 1, /1 to 262,144/],
  ["Nodes 8\n", "", 1, /Nodes 16/],
  ["Nodes 8", "Nodes 7", 7, /destination is "7".*0 to 6/],
  ["Connections 4", "Connections 5", 2, /Connections is 5, but the file has 4 flow lines/],
  ["Triggers 2\n", "", 1, /no Triggers line.*2 trigger lines/],
  ["size 1000", "size 0", 4, /for ever/],
  [" size 1000", "", 4, /with a size/],
  ["size 1000", "sise 1000", 4, /Did you mean "size"/],
  ["size 1000", "size 1 size 2", 4, /given twice/],
  ["start 40.5 ", "", 4, /"start" or "trigger"/],
  ["id 2", "id 1", 5, /already used on line 4/],
  ["4->5", "4-5", 6, /Expected a flow/],
  ["id 4 trigger 9", "id 4 trigger 8", 7, /Trigger 8 is not declared/],
  ["id 9 barrier", "id 7 barrier", 9, /already declared on line 8/],
  [" count 2", "", 9, /barrier count N/],
])("refuses %j changed to %j", (from, to, line, reason) => {
  expectRefusal(() => readFlows(MATRIX.replace(from, to)), line, reason);
});
