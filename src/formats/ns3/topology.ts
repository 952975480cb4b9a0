/** The topology.txt of the HPCC simulator and its forks. */

import type { Warn } from "../../base/settings/errors.js";
import { LIMITS } from "../../base/settings/limits.js";
import { formatCount } from "../../base/settings/units.js";
import type { Link, Topology } from "../../topology/topology.js";
import { joinUnits } from "../text/fields.js";
import { Lines } from "../text/lines.js";
import {
  checkCount,
  isNumber,
  MAX_NODES,
  readProbability,
  readRateBps,
  readTimePs,
  readWhole,
} from "../text/values.js";
import { readDeclared, skipTitles } from "./lines.js";

/** By its length. The count of ToRs and the two rates only repeat what the links say. */
const HEADERS = new Map([
  [3, '"nodes switches links"'],
  [4, '"nodes switches tors links"'],
  [6, '"nodes switches tors links hostRate uplinkRate"'],
]);

export function parseNs3Topology(file: string, text: string, warn: Warn): Topology {
  const lines = new Lines(file, text);
  if (!skipTitles(lines) || !HEADERS.has(lines.fields.length)) {
    throw lines.unexpected([...HEADERS.values()].join(" or "));
  }
  const headerLine = lines.line;
  const nodeCount = readWhole(lines, "The number of nodes", lines.fields[0], 1, MAX_NODES);
  const mostSwitches = Math.min(nodeCount, LIMITS.switches);
  const switchCount = readWhole(lines, "The number of switches", lines.fields[1], 0, mostSwitches);
  const countsTors = lines.fields.length > 3;
  if (countsTors) readWhole(lines, "The number of ToR switches", lines.fields[2], 0, switchCount);
  const linkCount = readWhole(lines, "The number of links", lines.fields[countsTors ? 3 : 2], 0, LIMITS.links);
  checkCount(lines, "hosts", nodeCount - switchCount);

  const switches = readSwitches(lines, switchCount, nodeCount);
  const links: Link[] = [];
  readDeclared(lines, { count: linkCount, noun: "links", line: headerLine }, warn, () => {
    links.push(readLink(lines, nodeCount));
  });
  const nodes = Array.from({ length: nodeCount }, (_, id) => {
    const isSwitch = switches.has(id);
    return { name: `${isSwitch ? "switch" : "host"}${id}`, isSwitch };
  });
  return { nodes, links };
}

/** The ids, in the file's order. They may run over several lines. */
export function readSwitches(lines: Lines, count: number, nodeCount: number): Set<number> {
  const headerLine = lines.line;
  const switches = new Set<number>();
  while (switches.size < count) {
    const declared = `the ${formatCount(count)} switch ids declared on line ${headerLine}`;
    if (!lines.next()) throw lines.error(`The file ends after ${switches.size} of ${declared}.`);
    if (switches.size + lines.fields.length > count || !lines.fields.every(isNumber)) {
      throw lines.unexpected(switches.size > 0 ? `the last ${count - switches.size} of ${declared}` : declared);
    }
    for (const field of lines.fields) {
      const id = readWhole(lines, "A switch id", field, 0, nodeCount - 1);
      if (switches.has(id)) throw lines.error(`Switch ${id} is listed twice. Each id may appear once.`);
      switches.add(id);
    }
  }
  return switches;
}

export function readLink(lines: Lines, nodeCount: number): Link {
  const fields = lines.fields.length === 5 && isNumber(lines.fields[4]) ? lines.fields : joinUnits(lines.fields);
  if (fields.length !== 5) throw lines.unexpected('a link of five fields, such as "0 8 100Gbps 1us 0"');
  const a = readWhole(lines, "The first node", fields[0], 0, nodeCount - 1);
  const b = readWhole(lines, "The second node", fields[1], 0, nodeCount - 1);
  if (a === b) throw lines.error(`This link joins node ${a} to itself. Its ends must differ.`);
  return {
    a,
    b,
    rateBps: readRateBps(lines, "The rate", fields[2], "bps"),
    delayPs: readTimePs(lines, "The delay", fields[3], "s", LIMITS.linkDelayPs),
    loss: readProbability(lines, "The error rate", fields[4]),
  };
}
