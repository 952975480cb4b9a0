/** SimAI's dialect of the ns-3 topology, which adds GPU servers. */

import type { Warn } from "../../base/settings/errors.js";
import { LIMITS } from "../../base/settings/limits.js";
import { type Link, type Node, NV_SWITCH, type Topology } from "../../topology/topology.js";
import { Lines } from "../text/lines.js";
import { checkCount, MAX_NODES, readWhole } from "../text/values.js";
import { readDeclared, skipTitles } from "./lines.js";
import { readLink, readSwitches } from "./topology.js";

export function parseSimAiTopology(file: string, text: string, warn: Warn): Topology {
  const lines = new Lines(file, text);
  if (!skipTitles(lines) || lines.fields.length < 5) {
    throw lines.unexpected('"nodes gpusPerServer nvSwitches switches links gpuType"');
  }
  const { fields, line: headerLine } = lines;
  const nodeCount = readWhole(lines, "The number of nodes", fields[0], 1, MAX_NODES);
  const gpusPerServer = readWhole(lines, "The number of GPUs per server", fields[1], 0, LIMITS.hosts);
  const mostSwitches = Math.min(nodeCount, LIMITS.switches);
  const nvSwitchCount = readWhole(lines, "The number of NVSwitches", fields[2], 0, mostSwitches);
  const switchCount = readWhole(lines, "The number of other switches", fields[3], 0, mostSwitches - nvSwitchCount);
  const linkCount = readWhole(lines, "The number of links", fields[4], 0, LIMITS.links);
  checkCount(lines, "hosts", nodeCount - nvSwitchCount - switchCount);

  const nodes = Array.from({ length: nodeCount }, (_, id): Node => ({ name: `host${id}`, isSwitch: false }));
  [...readSwitches(lines, nvSwitchCount + switchCount, nodeCount)].forEach((id, place) => {
    nodes[id] =
      place < nvSwitchCount ? { name: `nvswitch${id}`, ...NV_SWITCH } : { name: `switch${id}`, isSwitch: true };
  });

  const links: Link[] = [];
  readDeclared(lines, { count: linkCount, noun: "links", line: headerLine }, warn, () => {
    const link = readLink(lines, nodeCount);
    const [a, b] = [nodes[link.a], nodes[link.b]];
    if (a.isSwitch && b.isSwitch && (a.isNvSwitch || b.isNvSwitch)) {
      const order = `The first ${nvSwitchCount} of the switch ids are NVSwitches, as line ${headerLine} declares.`;
      throw lines.error(`This link joins ${a.name} to ${b.name}, but an NVSwitch may only join GPUs. ${order}`);
    }
    links.push(link);
  });

  const topology = { nodes, links };
  const odd = serversOf(topology, (problem) => lines.error(problem, headerLine)).find(
    ({ gpus }) => gpus !== gpusPerServer,
  );
  if (odd) {
    const joined = `${nodes[odd.nvSwitch].name} joins ${odd.gpus}`;
    warn(
      lines.note(`This line declares ${gpusPerServer} GPUs per server, but ${joined}. The links decide.`, headerLine),
    );
  }
  return topology;
}

/** A server may have several NVSwitches, if each of its GPUs joins them all. */
function serversOf({ nodes, links }: Topology, error: (problem: string) => Error) {
  const nvSwitchesByGpu = new Map<number, Set<number>>();
  for (const { a, b } of links) {
    const [gpu, other] = nodes[a].isSwitch ? [b, a] : [a, b];
    if (nodes[other].isNvSwitch) nvSwitchesByGpu.set(gpu, (nvSwitchesByGpu.get(gpu) ?? new Set<number>()).add(other));
  }
  const servers = new Map<number, { nvSwitch: number; key: string; firstGpu: number; gpus: number }>();
  for (const [gpu, nvSwitches] of nvSwitchesByGpu) {
    const key = [...nvSwitches].sort((a, b) => a - b).join();
    for (const nvSwitch of nvSwitches) {
      const server = servers.get(nvSwitch) ?? { nvSwitch, key, firstGpu: gpu, gpus: 0 };
      if (server.key !== key) {
        const pair = `${nodes[server.firstGpu].name} and ${nodes[gpu].name} share ${nodes[nvSwitch].name}`;
        throw error(`${pair}, but not all their NVSwitches. The GPUs of a server must join the same ones.`);
      }
      server.gpus++;
      servers.set(nvSwitch, server);
    }
  }
  return [...servers.values()];
}
