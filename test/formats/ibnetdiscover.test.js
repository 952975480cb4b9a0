import { basename } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { inspectFile } from "../../src/formats/inspect.js";
import { parseOverride } from "../../src/formats/overrides.js";
import { ScenarioFile } from "../../src/formats/scenario-file.js";
import { readTopologyFile } from "../../src/formats/topology-file.js";
import { buildChecked, checkSource } from "../../src/runtime/load.js";

import { fileOptions } from "../../src/topology/settings.js";
import { expectRefusal, fromText, save } from "./helpers.js";
import { BLOCKS, PORTS } from "./machine-samples.js";
import { NS3_TOPOLOGY } from "./samples.js";

const read = (text, keys = { delay: "10ns" }) =>
  fromText((path, warn) => readTopologyFile(path, warn, fileOptions(keys)))(text);
const namesOf = ({ topology }) => topology.nodes.map(({ name }) => name);
const gbpsOf = ({ topology }) => topology.links.map(({ rateBps }) => Number((rateBps / 1e9).toFixed(2)));
const inSpine = (line) => BLOCKS.replace('[3] "S-0000000000000a10"', `${line}\n$&`);

test("numbers hosts leaf by leaf, and keeps parallel cables, ports and addresses", () => {
  const found = read(BLOCKS);
  expect(found.warnings).toEqual([]);
  expect(namesOf(found)).toEqual([
    "gpu01/mlx5_1",
    "gpu01/mlx5_0",
    "H-0000000000000c30",
    "store.example.org",
    "leaf2",
    "leaf10",
    "Core-1",
  ]);
  expect(found.topology.links.map(({ a, b }) => `${a}-${b}`).join(" ")).toBe("0-4 1-4 2-5 3-5 4-6 4-6 5-6");
  expect(gbpsOf(found)).toEqual([200, 200, 40, 2, 100, 100, 54.55]);
  expect(found.topology.links[3]).toMatchObject({
    delayPs: 10_000,
    ends: [
      { port: 2, lid: 14, guid: "0000000000000c42" },
      { port: 2, lid: 3, guid: "0000000000000a10" },
    ],
  });
});

test("the order of the dump makes no difference", () => {
  const blocks = BLOCKS.split("\n\n");
  const { topology } = read(BLOCKS);
  const property = fc.property(fc.shuffledSubarray(blocks, { minLength: blocks.length }), (shuffled) => {
    expect(read(shuffled.join("\n")).topology).toEqual(topology);
  });
  fc.assert(property, { seed: 1, numRuns: 20 });
});

test("reads a port a line", () => {
  const found = read(PORTS);
  expect(namesOf(found)).toEqual(["n1", "n2", "edge-a"]);
  expect(gbpsOf(found)).toEqual([16, 32]);
  expect(found.topology.links[0].ends).toEqual([
    { port: 2, lid: 5, guid: "0000000000000c12" },
    { port: 1, lid: 1, guid: "0000000000000a00" },
  ]);
  expect(found.facts).toMatchObject({ layout: "ports", uncabledPorts: 1, progressLines: 1 });
});

test("grouping, external port numbers, full details and the tool's messages change nothing", () => {
  const text = BLOCKS.replace("vendid", "Chassis 1 (guid 0xa00)\nHostname: x\n# Spine Nodes\nvendid")
    .replaceAll("[9]", "[9][ext 6]")
    .replace(/DR$/gm, "DR s=4 w=2 v=4")
    .replace("\nCa 1", "\nNon-Chassis Nodes\nibwarn: [1] mad_rpc: failed\nCa 1");
  expect(read(text)).toEqual(read(BLOCKS));
});

test("leaves out aggregation nodes, routers and loopback cables", () => {
  const extra = `[4] "S-0000000000000b00"[5] # "Core # 1" lid 1 4xEDR
[5] "S-0000000000000b00"[4] # "Core # 1" lid 1 4xEDR
[6] "R-0000000000000e00"[1](e01) # "gateway" lid 20 4xEDR
[37] "H-0000000000000d00"[1](d00) # "Mellanox Technologies Aggregation Node" lid 21 4xEDR`;
  const found = read(`${inSpine(extra)}Rt 1 "R-0000000000000e00"\nCa 1 "H-0000000000000d00"`);
  expect(found.topology).toEqual(read(BLOCKS).topology);
  expect(found.warnings).toEqual([expect.stringMatching(/Routers/), expect.stringMatching(/to itself/)]);
  expect(found.facts).toMatchObject({ links: 8, cables: 10, loopbackCables: 1, aggregationNodes: 1, routers: 1 });
});

test("says what it assumes, until the user sets it", () => {
  const text = BLOCKS.replaceAll("4xEDR", "4x???").replaceAll(" 1xSDR", "");
  expect(read(text, {}).warnings).toEqual([expect.stringMatching(/rate \(3\) run at 100Gbps.*delay is 1us/)]);
  const set = read(text, { rate: "7Gbps", uplinkRate: "9Gbps", delay: "1ns" });
  expect([gbpsOf(set), set.warnings]).toEqual([[200, 200, 40, 7, 9, 9, 54.55], []]);
  expect(() => read(BLOCKS, { rate: "7Gbps" })).toThrow(/topology.rate: would change nothing/);
});

test("refuses a key that cannot apply", () => {
  expect(() => read(BLOCKS, { oversubscription: 2 })).toThrow(/topology.oversubscription: cannot apply.*slurm/);
  expect(() => read(NS3_TOPOLOGY, { delay: "1us" })).toThrow(/topology.delay: cannot apply/);
});

test("a node-name-map names nodes by node or port GUID", () => {
  const names = save('# ours\n0xB00 "spine one" # top\n\n0x0000000000000c31 "gpu01 mlx5_2"\n0xb00 "other"\n');
  const found = read(BLOCKS, { names, delay: "1ns" });
  expect(namesOf(found)).toEqual(expect.arrayContaining(["spine-one", "gpu01/mlx5_2"]));
  expect(found.warnings).toEqual([expect.stringMatching(/:5: .*already has a name/)]);
  expectRefusal(() => read(BLOCKS, { names: save('0x1 "a"') }), 1, /None of these GUIDs/);
  expectRefusal(() => read(BLOCKS, { names: save('0xb00 "a"\n0xb0g "b"') }), 2, /a GUID and a name/);
});

test("equal descriptions get distinct names, and localhost is no machine", () => {
  const text = BLOCKS.replaceAll("leaf10", "LEAF2").replaceAll("gpu01", "localhost");
  const { nodes } = read(text).topology;
  expect(new Set(nodes.map(({ name }) => name.toLowerCase())).size).toBe(7);
  expect(nodes.flatMap(({ machine }) => machine ?? [])).toEqual(["store.example.org"]);
});

test("warns of a dump that is cut short, and of stray lines", () => {
  expect(read(BLOCKS.slice(0, BLOCKS.indexOf("Ca 2"))).warnings).toEqual([expect.stringMatching(/c40.*cut short/)]);
  expect(read(inSpine("--More--")).warnings).toEqual([expect.stringMatching(/^21: "--More--" is neither/)]);
});

test("a dump that lacks a switch's cables is refused", () => {
  expect(() => read(BLOCKS.slice(0, BLOCKS.lastIndexOf("Switch")))).toThrow(/cut short: it lacks the cables of S-/);
});

test.each([
  ["a broken cable", inSpine('[7] "S-0000000'), 21, /Expected a cable/],
  ["a port with two cables", inSpine('[7] "S-0000000000000a10"[1]'), 21, /another cable on line 8/],
  ["a cable without a node", `[1] "S-0000000000000a10"[1]\n${BLOCKS}`, 1, /before any Switch/],
  ["a broken port line", PORTS.slice(0, -60), 6, /whole line/],
  ["a list of nodes", 'Ca\t : 0x0000000000000c30 ports 1 devid 0x1 vendid 0x2c9 "n1"', 1, /without --list/],
])("refuses %s", (_, text, line, reason) => expectRefusal(() => read(text), line, reason));

test("a dump without switches can be inspected, but not run", () => {
  const text = 'Ca 1 "H-0000000000000c30" # "n1 HCA-1"\n';
  expect(inspectFile(save(text), expect.unreachable).facts).toMatchObject({ hosts: 1, switches: 0, links: 0 });
  expect(() => read(text)).toThrow(/no switches.*ibstat/);
});

test("a scenario's names and routes are read from beside it, and decide the path", async () => {
  const table = (guid, ports) =>
    `Unicast lids [0x0-0xe] of switch guid 0x${guid.padStart(16, "0")} (x):\n${ports.map((port, at) => `0x000${(11 + at).toString(16)} 00${port}\n`).join("")}`;
  for (const uplink of [8, 9]) {
    const routes = table("a20", [2, 1, uplink, uplink]) + table("b00", [1, 1, 3, 3]) + table("a10", [9, 9, 1, 2]);
    const [path, names, tables] = [BLOCKS, '0xc30 "n3"', routes].map((text) => basename(save(text)));
    const scenario = `topology: { kind: file, path: ${path}, names: ${names}, routes: ${tables} }
fabric: infiniband
jobs: [{ workload: { kind: flows, list: [{ src: gpu01/mlx5_0, dst: n3, size: 1KB }] } }]`;
    const { topology } = buildChecked(
      await checkSource(new ScenarioFile(save(scenario, "s.yaml"))),
      () => {},
    ).experiment;
    const link = topology.links[topology.forwarding[4][2]];
    expect([link.ends[0].port, link.delayPs, topology.nodes[2].machine]).toEqual([uplink, 50_000, "n3"]);
  }
});

test("a GUID needs no quotes in a scenario, and other hexadecimal numbers stay numbers", () => {
  const { value } = parseOverride("hosts=[0xfedcba9876543211, 0x0000000000000003, 0x2c90300a1b2c0ff, 0x10]");
  expect(value).toEqual(["0xfedcba9876543211", "0x0000000000000003", "0x2c90300a1b2c0ff", 16]);
});

test("a range that YAML takes for a list is refused with the cure", () => {
  expect(() => parseOverride("hosts=[node[01-16]]")).toThrow(/a range of hosts needs quotes/);
});
