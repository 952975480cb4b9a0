import { describe, expect, test } from "vitest";
import { readTopologyFile } from "../../src/formats/topology-file.js";
import { expectRefusal, fromText } from "./helpers.js";
import { MATRIX, NS3_TOPOLOGY, TOPO } from "./samples.js";

const read = fromText(readTopologyFile);

describe("ns-3 topology", () => {
  test("keeps node numbers, link order and parallel cables", () => {
    const { format, topology, warnings } = read(NS3_TOPOLOGY);
    expect([format, warnings]).toEqual(["ns3-topology", []]);
    expect(topology.nodes.map((node) => node.name)).toEqual(["host0", "switch1", "host2", "host3"]);
    expect(topology.nodes.map((node) => node.isSwitch)).toEqual([false, true, false, false]);
    expect(topology.links).toEqual([
      { a: 0, b: 1, rateBps: 100e9, delayPs: 1e6, loss: 0 },
      { a: 2, b: 1, rateBps: 25e9, delayPs: 2e6, loss: 0.001 },
      { a: 3, b: 1, rateBps: 1e9, delayPs: 1e6, loss: 0 },
      { a: 3, b: 1, rateBps: 1e9, delayPs: 1e6, loss: 0 },
    ]);
  });

  test.each([
    ["commas", NS3_TOPOLOGY.replaceAll(" ", ",").replace("\n1\n", ",,\n1,,,,\n")],
    ["a fork's count of ToRs", NS3_TOPOLOGY.replace("4 1 4", "4 1 1 4")],
    ["a fork's count of ToRs and rates", NS3_TOPOLOGY.replace("4 1 4", "4 1 1 4 25000000000 100000000000")],
    ["a fork's rates with units", NS3_TOPOLOGY.replace("4 1 4", "4 1 1 4 25Gbps 100Gbps")],
    ["semicolons", NS3_TOPOLOGY.replaceAll(" ", ";")],
    ["a space before units", NS3_TOPOLOGY.replace(/(Gbps|ns)/g, " $1")],
    ["column headings", NS3_TOPOLOGY.replace("\n1\n", "\n1\nsrc dst rate delay error\n")],
  ])("reads the same with %s", (_, text) => expect(read(text)).toEqual(read(NS3_TOPOLOGY)));

  test("switch ids may be absent or span lines, and nodes need no links", () => {
    expect(read("2 0 1\n\n0 1 1Gbps 0 0\n").topology.links).toHaveLength(1);
    expect(read("4 3 0\n3\n1 0\n").topology.nodes.map((node) => node.isSwitch)).toEqual([true, true, false, true]);
  });

  test("stops at the declared links with one warning", () => {
    const { topology, warnings } = read(`${NS3_TOPOLOGY}0 9 1Gbps 1us 0\nsrc dst rate delay error\n`);
    expect(topology.links).toHaveLength(4);
    expect(warnings).toEqual([expect.stringMatching(/^7: Line 1 declares 4 links.*"0 9 1Gbps 1us 0"/)]);
  });

  test.each([
    ["4 1 4", "1000000000000 1 4", 1, /"1000000000000".*1 to 294,912/],
    ["4 1 4", "290000 1 4", 1, /289,999 hosts/],
    ["4 1 4", "4 1 4 1", 1, /ToR switches is "4".*0 to 1/],
    ["4 1 4", "4 1 5", 1, /declares 5 links.*after 4/],
    ["4 1 4", "4 2 4", 3, /last 1 of the 2 switch ids/],
    ["4 1 4\n1", "4 2 4\n1 1", 2, /Switch 1 is listed twice/],
    ["2 1 25", "4 1 25", 4, /"4".*0 to 3/],
    ["2 1 25", "1 1 25", 4, /node 1 to itself/],
    ["0 1 100", "O 1 100", 3, /number 1 of the 4 links/],
    ["25Gbps", "25", 4, /"25".*bare number is in bps/],
    ["1000ns", "1000", 3, /"1000".*seconds/],
    ["0.002ms", "2,000ms", 4, /decimal point/],
    ["0.001", "2", 4, /"2".*0 to 1/],
    [" 0.001", "", 4, /five fields/],
  ])("refuses %j changed to %j", (from, to, line, reason) => {
    expectRefusal(() => read(NS3_TOPOLOGY.replace(from, to)), line, reason);
  });
});

describe("htsim topology", () => {
  test("builds each tier with its bundle, rate and delays", () => {
    const { format, topology, warnings } = read(TOPO);
    expect([format, warnings]).toEqual(["htsim-topology", []]);
    const { nodes, links } = topology;
    expect(nodes.slice(17).map((node) => [node.name, node.switchDelayPs])).toEqual([
      ["leaf5", undefined],
      ["spine0", 300_000],
      ["spine1", 300_000],
      ["core0", undefined],
      ["core1", undefined],
      ["core2", undefined],
    ]);
    const between = (a, b) =>
      links.filter((link) => nodes[link.a].name === a && nodes[link.b].name === b).map((l) => [l.rateBps, l.delayPs]);
    expect(links).toHaveLength(12 + 6 + 12);
    expect(between("host11", "leaf5")).toEqual([[100e9, 500_000]]);
    expect(between("leaf3", "spine1")).toEqual([[100e9, 1e6]]);
    expect(between("spine1", "core2")).toEqual(Array(2).fill([50e9, 2e6]));
  });

  test("warns once about queue sizes", () => {
    const { warnings } = read(TOPO.replace("Tier 1\n", "Tier 1\nQueue_Up 9000\nQueue_Down 9000\n"));
    expect(warnings).toEqual([expect.stringMatching(/^11: Queue_Up and Queue_Down are not used/)]);
  });

  test("accepts a radix that only htsim's capacity rule explains, with a warning", () => {
    const tier = (level, gbps) => `Tier ${level}\nDownlink_speed_Gbps ${gbps}\nDownlink_Latency_ns 1\n`;
    const text = `Nodes 8\nTiers 2\nPodsize 8\n${tier(0, 100)}Radix_Down 2\nRadix_Up 2\n${tier(1, 200)}Radix_Down 2\n`;
    expect(read(text).warnings).toEqual([expect.stringMatching(/Radix_Down is 2, but each switch gets 4 cables/)]);
  });

  test.each([
    ["Nodes 12", "Nodes 1e12", 1, /"1e12".*262,144/],
    ["Nodes 12", "Nodes 13", 1, /multiple of Podsize \(6\)/],
    ["Podsize 6\n", "", 1, /needs a line for Podsize/],
    ["Tiers 3", "Tiers 2", 2, /The file has Tier 0, Tier 1, Tier 2/],
    ["Radix_Up 1", "Radix_Upp 1", 7, /Did you mean "Radix_Up"/],
    ["Radix_Up 1", "Radix_Down 1", 7, /already has Radix_Down, on line 6/],
    ["Oversubscribed 2", "Bundle 2", 8, /must be 1 in Tier 0/],
    ["Oversubscribed 2", "Oversubscribed 4", 8, /is 4, but must be 2/],
    ["Radix_Down 3", "Radix_Down 5", 12, /is 5, but must be 3/],
    ["Radix_Up 6", "Radix_Up 5", 13, /multiple of the Bundle of Tier 2/],
    ["Tier 2", "Tier 1", 16, /already began on line 10/],
    ["Radix_Up 6", "Radix_Up 200000", 1, /100,008 switches, more than the limit of 32,768/],
  ])("refuses %j changed to %j", (from, to, line, reason) => {
    expectRefusal(() => read(TOPO.replace(from, to)), line, reason);
  });
});

test("says what another kind of file looks like", () => {
  expectRefusal(() => read(MATRIX), 1, /looks like an htsim connection matrix\. Expected an ns-3 topology/);
});
