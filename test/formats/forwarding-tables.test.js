import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { readForwardingTables } from "../../src/formats/machines/forwarding-tables.js";

const folder = mkdtempSync(join(tmpdir(), "tables-"));
afterAll(() => rmSync(folder, { recursive: true }));

// Hosts a and b, on the switches left and right, which are joined directly and through top. Node n has LID n + 10.
const NAMES = ["a", "b", "left", "right", "top"];
const guidOf = (node) => `0002c9030000ab0${node}`;
const end = (node, port) => ({ port, lid: node + 10, guid: guidOf(node) });
const cable = (a, aPort, b, bPort) => ({ a, b, ends: [end(a, aPort), end(b, bPort)] });
const topology = {
  nodes: NAMES.map((name, node) => ({ name, isSwitch: node > 1 })),
  links: [cable(0, 1, 2, 1), cable(3, 1, 1, 1), cable(2, 7, 3, 8), cable(2, 12, 4, 1), cable(3, 12, 4, 2)],
};
/** By switch: its ports for a and for b. */
const PORTS = { 2: [1, 12], 3: [8, 1], 4: [1, 2] };
const LINKS = [undefined, undefined, [0, 3], [2, 1], [3, 4]];

const entry = (lid, port) => `0x${lid.toString(16).padStart(4, "0")} ${String(port).padStart(3, "0")} `;
const about = (node) => `${node > 1 ? "Switch" : "Channel Adapter"} portguid 0x${guidOf(node)}: '${NAMES[node]} #1'`;
function dump(ports = PORTS, { address = (node) => `Lid ${node + 10}`, info = (node) => `: (${about(node)})` } = {}) {
  const table = ([node, own]) => [
    `Unicast lids [0x0-0xe] of switch ${address(+node)} guid 0x${guidOf(node)} (${NAMES[node]}):`,
    "  Lid  Out   Destination",
    "       Port     Info ",
    ...own.map((port, host) => entry(host + 10, port) + info(host)),
    entry(+node + 10, 0) + info(+node),
    "3 valid lids dumped ",
  ];
  return `${Object.entries(ports).flatMap(table).join("\n")}\n`;
}

function read(text, own = topology) {
  const path = join(folder, "fts.txt");
  writeFileSync(path, text);
  const warnings = [];
  const tables = readForwardingTables(path, own, (warning) => warnings.push(warning));
  return { links: tables.map((table) => table && [...table.subarray(0, 2)]), warnings };
}

test.each([
  ["ibroute", dump()],
  ["dump_fts", dump(PORTS, { address: () => "DR path slid 0; dlid 0; 0,1,12" })],
  ["dump_fts -n", dump(PORTS, { address: () => "DR path slid 0; dlid 0; 0", info: () => "" })],
  ["dump_lfts", `${dump()}\n*** WARNING ***: this command has been replaced by dump_fts\n`],
  ["OpenSM", dump(PORTS, { info: (node) => `# ${about(node)}` }).replace(/ +Lid {2}Out.*\n.*\n|valid |0x(?=0-)/g, "")],
  ["-a", dump().replaceAll("Info \n", "Info \n0x0000 255 : (illegal port)\n")],
  ["an LMC", dump().replace(/0x000b.*\n/g, `$&0x0021 007 : (path #2 out of 2: portguid 0x${guidOf(1)})\n`)],
  ["LIDs that have changed", dump().replaceAll("0x000a", "0x0020").replaceAll("0x000b", "0x000a")],
  ["colour codes", dump().replaceAll("Unicast", "\x1b[1mUnicast\x1b[0m")],
  ["a table given twice", dump() + dump({ 2: PORTS[2] })],
  [
    "capitals, tabs, CRLF and a BOM",
    `\ufeff${dump().toUpperCase().replace(/ +/g, "\t").replaceAll("\n", "\r\n\r\n")}`.replaceAll("CHANNEL\t", ""),
  ],
])("reads %s", (_, text) => {
  expect(read(text)).toEqual({ links: LINKS, warnings: [] });
});

test.each([
  ["", /no forwarding table/],
  [dump().replaceAll("guid 0x0002", "guid 0x0003"), /None of these tables/],
  [dump({ 2: PORTS[2], 3: PORTS[3] }), /no table for switch "top", which is on a path to "b"/],
  [dump({ ...PORTS, 3: [255, 1] }), /:8: Switch "right" has no entry for host "a"/],
  [dump({ ...PORTS, 2: [1, 5] }), /:5: .* by port 5, which has no cable/],
  [dump({ ...PORTS, 2: [1, 1] }), /:5: .* leads to host "a"/],
  [dump({ ...PORTS, 4: [1, 1] }), /:5: Packets for "b" go round in a loop/],
  [dump() + dump({ 2: [1, 7] }), /:26: .* another port for the same adapter on line 5/],
  [dump().replace("0x000b 012", "0x000b"), /:5: Expected a LID and a port/],
  [`0x000a 001\n${dump()}`, /:1: This entry has no "Unicast lids" line/],
])("refuses faulty tables, %#", (text, message) => {
  expect(() => read(text)).toThrow(message);
});

test("refuses a topology without port numbers", () => {
  const links = topology.links.map(({ a, b }) => ({ a, b }));
  expect(() => read(dump(), { ...topology, links })).toThrow(/a topology from ibnetdiscover/);
});

test.each([
  [dump({ 2: [1, 7], 3: PORTS[3] }), /no table for switch "top". No path/],
  [dump({ ...PORTS, 4: [9, 2] }), /:18: Port 9 of switch "top" has no cable/],
  [`$ dump_fts\nibwarn: [7] timeout\n${dump()}`, /:1: Lines that are no part .* and 1 more/],
  [`${dump()}Multicast mlids [0xc000-0xc3ff] of switch Lid 12\n0xc000      0012\n`, /:22: Multicast/],
  [`${dump()}Unicast lids [0x0-0xe] of switch Lid 9 guid 0x99 (new):\n0x000a 001\n`, /:22: Tables of switches/],
  [`${dump()}0x0030 001 : (Channel Adapter portguid 0x77: 'new')\n`, /:22: Entries for adapters/],
])("warns of what does no harm, %#", (text, message) => {
  expect(read(text).warnings).toEqual([expect.stringMatching(message)]);
});
