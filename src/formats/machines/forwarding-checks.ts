import { InputError, quote, type Warn } from "../../base/settings/errors.js";
import { formatCount } from "../../base/settings/units.js";
import type { Topology } from "../../topology/topology.js";
import { Wiring } from "../../topology/wiring.js";
import type { Place } from "../text/place.js";

/** One switch's forwarding table, by host. */
export interface SwitchTable {
  readonly headerLine: number;
  /** -1 without an entry, or where its port has no cable. */
  readonly links: Int32Array;
  readonly ports: Uint8Array;
  /** 0 without an entry. */
  readonly lines: Int32Array;
}

const SAME_TIME = "Dump the topology and the tables at the same time.";

/** Follows the tables between all hosts that cables join. A gap is an error only where one of those paths meets it. */
export function checkForwarding(
  place: Place,
  topology: Topology,
  tables: readonly (SwitchTable | undefined)[],
  warn: Warn,
): void {
  const { nodes, links } = topology;
  const wiring = new Wiring(topology);
  const name = (node: number) => quote(nodes[node].name);
  const nextFrom = (node: number, host: number): number => {
    const table = tables[node];
    if (!table) {
      const reason = `There is no table for switch ${name(node)}, which is on a path to ${name(host)}. dump_fts prints those of all switches.`;
      throw new InputError(reason, { file: place.file });
    }
    const line = table.lines[host];
    if (line === 0) {
      throw place.error(`Switch ${name(node)} has no entry for host ${name(host)}. ${SAME_TIME}`, table.headerLine);
    }
    const link = links[table.links[host]];
    const next = link && link.a + link.b - node;
    if (link && (next === host || nodes[next].isSwitch)) return next;
    const fault = link ? `leads to host ${name(next)}` : "has no cable in the topology";
    const sends = `Switch ${name(node)} sends packets for ${name(host)} by port ${table.ports[host]}`;
    throw place.error(`${sends}, which ${fault}. ${SAME_TIME}`, line);
  };

  // By switch: the last walk that passed it. One that an earlier walk to this host passed is known to lead there.
  const walkOf = new Float64Array(nodes.length);
  let walk = 0;
  for (const { leaves, hosts } of partsOf(wiring)) {
    for (const host of hosts) {
      const firstWalk = walk + 1;
      for (const leaf of leaves) {
        walk++;
        let node = leaf;
        for (; node !== host && walkOf[node] < firstWalk; node = nextFrom(node, host)) walkOf[node] = walk;
        if (node === host || walkOf[node] !== walk) continue;
        const reason = `Packets for ${name(host)} go round in a loop: switch ${name(node)} sends them to ${name(nextFrom(node, host))}, and they come back. Dump the tables again when the subnet manager is idle.`;
        throw place.error(reason, tables[node]?.lines[host]);
      }
    }
  }

  const bare = [...nodes.keys()].filter((node) => nodes[node].isSwitch && !tables[node]);
  if (bare.length > 0) {
    const others = bare.length > 1 ? ` and ${formatCount(bare.length - 1)} more` : "";
    warn(`${place.file}: There is no table for switch ${name(bare[0])}${others}. No path between hosts needs one.`);
  }
  for (const [node, table] of tables.entries()) {
    const host = table?.lines.findIndex((line, own) => line > 0 && table.links[own] < 0) ?? -1;
    if (!table || host < 0) continue;
    const note = `Port ${table.ports[host]} of switch ${name(node)} has no cable in the topology. No path between hosts uses this entry.`;
    warn(place.note(note, table.lines[host]));
    break;
  }
}

/** Each group of switches that cables join, if it has two hosts or more: its hosts, and the switches that have them. */
function partsOf(wiring: Wiring): { leaves: Set<number>; hosts: Set<number> }[] {
  const seen = new Set<number>();
  return wiring.topology.nodes.flatMap(({ isSwitch }, first) => {
    if (!isSwitch || seen.has(first)) return [];
    const [switches, leaves, hosts] = [new Set([first]), new Set<number>(), new Set<number>()];
    for (const node of switches) {
      seen.add(node);
      for (const port of wiring.networkPortsOf(node)) {
        const next = wiring.neighbourOf(port);
        (wiring.isSwitch(next) ? switches : hosts).add(next);
        if (!wiring.isSwitch(next)) leaves.add(node);
      }
    }
    return hosts.size > 1 ? [{ leaves, hosts }] : [];
  });
}
