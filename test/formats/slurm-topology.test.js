import { basename } from "node:path";
import { expect, test } from "vitest";
import { inspectFile } from "../../src/formats/inspect.js";
import { readTopologyFile } from "../../src/formats/topology-file.js";
import { fileOptions } from "../../src/topology/settings.js";
import { expectRefusal, fromText, save } from "./helpers.js";
import { SLURM } from "./machine-samples.js";

const read = (text, keys) => fromText((path, warn) => readTopologyFile(path, warn, fileOptions(keys)))(text);
const factsOf = (text) => inspectFile(save(text), () => {}).facts;

/** The rates in Gb/s of the cables between each pair of switches. */
function trunksOf({ topology: { nodes, links } }) {
  const trunks = {};
  for (const { a, b, rateBps } of links.filter((link) => nodes[link.a].isSwitch)) {
    const pair = `${nodes[a].name}-${nodes[b].name}`;
    trunks[pair] = [...(trunks[pair] ?? []), rateBps / 1e9];
  }
  return trunks;
}

test("numbers hosts leaf by leaf, and says what it assumes", () => {
  const found = read(SLURM);
  const names = found.topology.nodes.map(({ name }) => name);
  expect(names.join(" ")).toBe("n08 n09 n10 n11 n01 n02 n03 login s1 s2 s3 mid top");
  expect(trunksOf(found)).toEqual({ "s1-mid": [100], "s2-mid": [100], "s3-top": [100], "mid-top": [100] });
  expect(found.warnings).toEqual([expect.stringMatching(/100Gbps.*One cable.*oversubscription.*1us/)]);
});

test("oversubscription holds at each leaf, and higher tiers do not block", () => {
  const found = read(SLURM, { oversubscription: 2, rate: "40Gbps", delay: "1ns" });
  expect(trunksOf(found)).toEqual({
    "s1-mid": [40, 40],
    "s2-mid": [30, 30],
    "s3-top": [20],
    "mid-top": [35, 35, 35, 35],
  });
  expect(found.warnings).toEqual([]);
  expect(trunksOf(read(SLURM, { oversubscription: 1, parallelLinks: 1 }))["mid-top"]).toEqual([700]);
  expect(trunksOf(read(SLURM, { parallelLinks: 2, uplinkRate: "1Gbps" }))["s3-top"]).toEqual([1, 1]);
  expect(() => read(SLURM, { oversubscription: 1, uplinkRate: "1Gbps" })).toThrow(/cannot go with/);
  expect(() => read(SLURM, { routes: "lfts.txt" })).toThrow(/topology.routes: cannot apply/);
});

test("a leaf's uplinks are shared among its parents", () => {
  const text = "SwitchName=a Nodes=n[1-4]\nSwitchName=x Switches=a\nSwitchName=y Switches=a";
  expect(trunksOf(read(text, { oversubscription: 1 }))).toEqual({ "a-x": [100, 100], "a-y": [100, 100] });
});

test.each([
  ["lines in reverse", (text) => text.split("\n").reverse().join("\n")],
  ["lower case, quotes and comments", (text) => text.toLowerCase().replace(/=(\S+)$/gm, ' = "$1" # Nodes=x')],
  ["continued lines", (text) => text.replaceAll(" ", " \\\n").replace(",", ",\\ # more\n  ")],
  ["an included file", (text) => `Include ${basename(save(text, "racks.conf"))}`],
  ["the levels of scontrol", (text) => text.replace("mid Sw", "mid Level=1 LinkSpeed=1 Nodes=n[01-03,08-11] Sw")],
])("reads %s", (_, resave) => expect(read(resave(SLURM))).toEqual(read(SLURM)));

test("counts each host and each pair of switches once, connected or not", () => {
  const text = `${SLURM}SwitchName=x Switches=y,s1,gone\nSwitchName=y Switches=x\nSwitchName=far Nodes=z,login`;
  expect(factsOf(text)).toMatchObject({
    hosts: 9,
    switches: 8,
    links: 16,
    parts: 2,
    multiLeafHosts: 1,
    undefinedSwitches: 1,
  });
  expect(read(text).warnings[0]).toMatch(/no line of their own.*gone/);
});

test("a switch may have the name of a node", () => {
  expect(read("SwitchName=a Nodes=a,7").topology.nodes.map(({ name }) => name)).toEqual(["a", "node7", "a~2"]);
});

test.each([
  ["SwitchName=b Node=x", /no key.*"Nodes"/],
  ["SwitchName=b Nodes=x[1-", /bracket/],
  ["SwitchName=b Nodes=x[3-1]", /backwards/],
  ["SwitchName=b Nodes=x[1-999][1-999]", /limit of 262,144/],
  [`SwitchName=b Nodes=x${"[1]".repeat(9)}`, /more than 8 ranges/],
  ['SwitchName="b Nodes=x"', /stray quotation mark/],
  ["Nodes=x", /no SwitchName/],
  ["x[1-2]", /Key=value/],
  ["Include absent.conf", /no file.*Copy it/],
])("refuses %s", (line, reason) => expectRefusal(() => read(`${SLURM}${line}`), 6, reason));

test("refuses a file that is included twice", () => {
  const line = `Include ${save(SLURM, "racks.conf")}\n`;
  expectRefusal(() => read(line + line), 2, /included twice/);
});

const TREE = `
  tree:
    switches:
      - { switch: top, children: "mid,s3" }
      - switch: mid
        children: s[1-2]
      - switch: s1
        nodes: n[08-11]
      - switch: s2
        nodes: [n01, n02, n03]
      - switch: s3
        children:
        nodes: login
`;
const OTHER = "- topology: other\n  tree: { switches: [{ switch: 007, nodes: a }] }\n";
const BLOCK = "- topology: b\n  cluster_default: true\n  block: { blocks: [{ block: b1, nodes: x }] }\n";

test.each([
  ["one tree", `---\n- topology: main${TREE}`],
  ["sorted keys", `# Generated\n- cluster_default: true\n  topology: main${TREE}`],
  ["a dash on its own line", `-\n  topology: main${TREE}`],
  ["sorted keys after a block", `- block: {}\n  cluster_default: true\n  topology: main${TREE}`],
  ["scontrol's empty plugins", `%YAML 1.1\n---\n- topology: main\n  block: {}\n  flat: false${TREE}...\n`],
  ["a tree beside a default of blocks", `${BLOCK}- topology: main${TREE}`],
  ["a default tree", `${OTHER}- topology: main\n  cluster_default: true${TREE}`],
])("topology.yaml with %s is the topology.conf of that tree", (_, text) => {
  expect(read(text).topology).toEqual(read(SLURM).topology);
});

test("among trees without a default, the scenario names one", () => {
  const text = `${OTHER}- topology: main${TREE}`;
  expect(() => read(text)).toThrow(/"other", "main".*topology.tree/);
  expect(read(text, { tree: "main" }).topology).toEqual(read(SLURM).topology);
  expect(read(text, { tree: "other" }).topology.nodes[1].name).toBe("node007");
  expect(() => read(text, { tree: "none" })).toThrow(/no tree of this file/);
  expect(() => read(SLURM, { tree: "main" })).toThrow(/only to topology.yaml/);
});

test.each([
  ["nodes: login", "node: login", 13, /Did you mean "nodes"/],
  ["n[08-11]", "n[11-08]", 7, /backwards/],
])("a fault in topology.yaml has its line", (right, wrong, line, reason) =>
  expectRefusal(() => read(`- topology: main${TREE.replace(right, wrong)}`), line, reason),
);

test.each([
  ["RingName=r0 RingIndex=0 Nodes=n[01-04] RingSize=4", "ring"],
  ["TorusName=t Dims=2x2x1 Nodes=n[01-04]", "torus3d"],
  ["- topology: r\n  ring:\n    rings:\n      - ring: r0\n        nodes: n[01-04]", "ring"],
])("%j has hosts, and no switches to run on", (text, plugin) => {
  expect(factsOf(text)).toMatchObject({ hosts: 4, unusable: expect.stringContaining(`${plugin} plugin`) });
});

test("blocks can be inspected, but not run", () => {
  const text = "BlockName=b1 Nodes=n[1-4]\nBlockSizes=4";
  expect(factsOf(text)).toMatchObject({ hosts: 4, switches: 0, links: 0, blocks: 1 });
  expect(() => read(text)).toThrow(/no switches.*block plugin.*tree plugin/);
});
