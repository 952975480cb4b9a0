import { expect, test } from "vitest";
import { expectRefusal, readFlows } from "./helpers.js";
import { NS3_FLOWS, NS3_TOPOLOGY } from "./samples.js";

const ports = ({ flows }) => [...flows.ports].map((packed) => [packed & 0xffff, packed >>> 16]);

test("six columns: times stay as written, and source ports count up per pair", () => {
  const file = readFlows(NS3_FLOWS);
  expect([file.format, file.warnings, file.flows.laneOffset]).toEqual(["ns3-flows", [], undefined]);
  expect(file.rows).toEqual([
    [0, 1, 1_000_000, 2_000_000_709_000],
    [2, 1, 500, 2e12],
    [0, 1, 64_000, 2.5e12],
  ]);
  expect([...file.flows.line]).toEqual([2, 3, 4]);
  expect(ports(file)).toEqual([
    [10_000, 100],
    [10_000, 200],
    [10_001, 100],
  ]);
});

test("five columns: ports count up per host, and size 0 is 1", () => {
  const file = readFlows("3\n0 1 3 0 2\n0 2 4 7 2\n3 1 0 7 2\n");
  expect([...file.flows.bytes]).toEqual([1, 7, 7]);
  expect([...file.flows.laneOffset]).toEqual([0, 1, 5]);
  expect(file.warnings).toEqual([expect.stringMatching(/^2: A size of 0 is read as 1/)]);
  expect(ports(file)).toEqual([
    [10_000, 100],
    [10_001, 100],
    [10_000, 101],
  ]);
});

test("source ports wrap at 65536", () => {
  expect(ports(readFlows(`55537\n${"0 1 3 65535 9 2\n".repeat(55_537)}`)).slice(-2)).toEqual([
    [65_535, 65_535],
    [0, 65_535],
  ]);
});

test.each([
  ["a start with a point", "1 3 3 5000 1.0 4.0", [1, 3, 5e6, 1e12]],
  ["a start at 0", "1 3 3 100 0 4", [1, 3, 1e5, 0]],
  ["more packets than a port's number", "1 3 3 2000000 1 100000", [1, 3, 2e9, 1e12]],
])("%s tells the DCQCN simulator's columns", (_, line, row) => {
  expect(readFlows(`1\n${line}\n`)).toMatchObject({ rows: [row], counted: { packetBytes: 1000 } });
});

test("a later flow tells the columns of those before it", () => {
  const firstBeside = (line) => readFlows(`2\n1 3 3 100 1 4\n${line}\n`).rows[0];
  expect(firstBeside("2 3 3 100 9000 4")).toEqual([1, 3, 1, 4e12]);
  expect(firstBeside("2 3 3 100 1.5 4")).toEqual([1, 3, 1e5, 1e12]);
});

test("stops at the declared count with one warning", () => {
  const { rows, warnings } = readFlows(`${NS3_FLOWS.replace("3", "1")}src dst priority port size start\n`);
  expect(rows).toHaveLength(1);
  expect(warnings).toEqual([expect.stringMatching(/^3: Line 1 declares 1 flows/)]);
  expect(readFlows("0\n").rows).toEqual([]);
});

test.each([
  ["1000000000000\n0 1 3 100 5 2", 1, /0 to 50,000,000/],
  ["50000000\n0 1 3 100 5 2", 1, /declares 50,000,000 flows.*after 1/],
  ["2\n0 1 3 100 5 2\n0 1 3 5 2", 3, /as for the first flow/],
  ["1\n0 1 3 5", 2, /src dst priority port bytes start/],
  ["1\n0 1 3 1000 2,500", 2, /"2,500".*decimal point/],
  ["1\n0 1 8 100 5 2", 2, /priority is "8"/],
  ["1\n0 1 3 65536 5 2", 2, /port is "65536"/],
  ["2\n0 1 3 100 9 2\n0 1 3 100 0 2", 3, /size is 0/],
  ["1\n1 3 3 5000 1 4", 2, /could be HPCC.*dialect: dcqcn/],
  ["2\n1 3 3 5000 1.0 4.0\n1 3 3 5000 2.0 1.5", 3, /stop is "1.5"/],
  ["1\n0 1 3 100 5KB 2000000000", 2, /bare number is in seconds/],
  [NS3_TOPOLOGY, 1, /looks like an ns-3 topology/],
])("refuses %j", (text, line, reason) => expectRefusal(() => readFlows(text), line, reason));
