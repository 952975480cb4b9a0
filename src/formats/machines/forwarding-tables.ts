import { stripVTControlCharacters } from "node:util";
import { getOrCreate } from "../../base/collections/maps.js";
import { InputError, quote, type Warn } from "../../base/settings/errors.js";
import { LIMITS } from "../../base/settings/limits.js";
import { formatCount } from "../../base/settings/units.js";
import type { CableEnd, Topology } from "../../topology/topology.js";
import { readTextFile } from "../text/files.js";
import { Lines } from "../text/lines.js";
import { checkForwarding, type SwitchTable } from "./forwarding-checks.js";

const HEADER = /^\s*(Unicast\s+lids|Multicast\s+mlids)\b(.*)/i;
const ENTRY = /^\s*0x([\da-f]{1,4})\s+(\d{1,3})(?![^\s:#])(?:.*?portguid\s+0x([\da-f]{1,16}))?/i;
const DECORATION = /^\s*(?:$|#|Lid\s+Out\b|Port\s+Info\b|\d+\s+(?:valid\s+)?m?lids\s+dumped|\*\*\* WARNING)/i;
/** A table's port for a LID that it does not route. */
const NO_PORT = 255;

/** One cabled port of a host. */
interface Adapter extends CableEnd {
  readonly host: number;
}

/** What the file gives for one switch, by adapter. A line of 0 means no entry. */
interface Entries {
  headerLine: number;
  readonly ports: Uint8Array;
  readonly lines: Int32Array;
}

/** Reads the output of `dump_fts`, `dump_lfts` or `ibroute`, or OpenSM's `opensm-lfts.dump`. */
export function readForwardingTables(
  path: string,
  topology: Topology,
  warn: Warn,
): NonNullable<Topology["forwarding"]> {
  const lines = new Lines(path, stripVTControlCharacters(readTextFile(path)));
  const fabric = new Addresses(topology, path);
  const entries = readEntries(lines, fabric, warn);
  const tables = topology.nodes.map((_, node) => {
    const own = entries.get(node);
    return own && byHost(own, fabric, node);
  });
  checkForwarding(lines, topology, tables, warn);
  const second = fabric.adapters.find(({ host }, at) => at > 0 && fabric.adapters[at - 1].host === host);
  if (second) {
    const { name } = topology.nodes[second.host];
    warn(`${path}: A host with several ports, such as ${quote(name)}, receives on the first that the tables route to.`);
  }
  return tables.map((table) => table?.links);
}

/** Finds switches, adapters and cables by what the machine calls them. */
class Addresses {
  /** In the order of their hosts. */
  readonly adapters: Adapter[] = [];
  /** By switch, then by port number: a link. */
  readonly linkAt = new Map<number, Map<number, number>>();
  private readonly switches = new Directory();
  readonly hosts = new Directory();

  constructor(
    readonly topology: Topology,
    file: string,
  ) {
    const { nodes, links } = topology;
    links.forEach(({ a, b, ends }, link) => {
      ends?.forEach((end, side) => {
        const node = side === 0 ? a : b;
        if (nodes[node].isSwitch) {
          this.switches.add(end, node);
          getOrCreate(this.linkAt, node, () => new Map()).set(end.port, link);
        } else if (nodes[side === 0 ? b : a].isSwitch) this.adapters.push({ ...end, host: node });
      });
    });
    if (this.linkAt.size === 0) {
      const reason = "Forwarding tables need the port numbers and addresses of a topology from ibnetdiscover.";
      throw new InputError(`${reason} This topology has none.`, { file });
    }
    const entries = this.linkAt.size * Math.max(nodes.length, this.adapters.length);
    if (entries > LIMITS.routeEntries) {
      const reason = `These tables need ${formatCount(entries)} entries; the limit is ${formatCount(LIMITS.routeEntries)}.`;
      throw new InputError(reason, { file });
    }
    this.adapters.sort((a, b) => a.host - b.host || a.port - b.port);
    for (const [at, adapter] of this.adapters.entries()) this.hosts.add(adapter, at);
  }

  /** `header` is what follows "Unicast lids". */
  switchOf(header: string): number | undefined {
    const address = header.split("(")[0];
    const lid = /\bswitch\s+Lid\s+(\w+)/i.exec(address)?.[1];
    return this.switches.find(Number(lid), /\bguid\s+0x([\da-f]+)/i.exec(address)?.[1]);
  }
}

/** A GUID counts before a LID, which may have changed between two dumps. */
class Directory {
  private readonly byGuid = new Map<string, number>();
  private readonly byLid = new Map<number, number>();
  private readonly withGuid = new Set<number>();

  add({ lid, guid }: CableEnd, id: number): void {
    if (lid) this.byLid.set(lid, id);
    if (guid === undefined) return;
    this.byGuid.set(guid, id);
    this.withGuid.add(id);
  }

  find(lid: number, guid: string | undefined): number | undefined {
    const id = this.byLid.get(lid);
    if (guid === undefined) return id;
    const known = this.byGuid.get(guid.toLowerCase().padStart(16, "0"));
    return known ?? (id === undefined || this.withGuid.has(id) ? undefined : id);
  }
}

function readEntries(lines: Lines, fabric: Addresses, warn: Warn): Map<number, Entries> {
  const tables = new Map<number, Entries>();
  const skipped = new Map<string, { line: number; count: number }>();
  const skip = (what: string): void => {
    getOrCreate(skipped, what, () => ({ line: lines.line, count: 0 })).count++;
  };
  let section: Entries | "none" | "multicast" | "foreign" = "none";
  let unicastTables = 0;
  while (lines.nextRaw()) {
    const entry = ENTRY.exec(lines.raw);
    const header = entry ? null : HEADER.exec(lines.raw);
    if (header && /^m/i.test(header[1])) {
      section = "multicast";
      skip("Multicast tables are not used");
    } else if (header) {
      unicastTables++;
      const node = fabric.switchOf(header[2]);
      if (node === undefined) skip("Tables of switches that the topology lacks are not used");
      section = node === undefined ? "foreign" : openTable(tables, node, fabric.adapters.length, lines.line);
    } else if (section === "multicast" || (entry && section === "foreign")) continue;
    else if (entry) {
      if (typeof section === "string") throw lines.error('This entry has no "Unicast lids" line to name its switch.');
      const adapter = fabric.hosts.find(Number.parseInt(entry[1], 16), entry[3]);
      if (adapter !== undefined) addEntry(section, adapter, Number(entry[2]), lines);
      else if (/Channel Adapter/i.test(lines.raw) && !/Aggregation Node/i.test(lines.raw)) {
        skip("Entries for adapters that the topology lacks are not used");
      }
    } else if (section !== "none" && /^\s*0x/i.test(lines.raw)) {
      throw lines.error(`Expected a LID and a port, such as 0x001a 007, but found ${quote(lines.raw.trim())}.`);
    } else if (!DECORATION.test(lines.raw)) skip("Lines that are no part of a table are passed over");
  }
  if (tables.size === 0) {
    const reason =
      unicastTables > 0
        ? "None of these tables is for a switch of the topology. Take both files from the same fabric."
        : 'There is no forwarding table here: no line begins "Unicast lids". Expected the output of dump_fts or ibroute, or opensm-lfts.dump.';
    throw new InputError(reason, { file: lines.file });
  }
  for (const [what, { line, count }] of skipped) {
    warn(lines.note(`${what}: this one${count > 1 ? ` and ${formatCount(count - 1)} more` : ""}.`, line));
  }
  return tables;
}

/** A switch may come twice, as when `ibroute` was run on ranges of LIDs. */
function openTable(tables: Map<number, Entries>, node: number, adapters: number, headerLine: number): Entries {
  const table = getOrCreate(tables, node, () => ({
    headerLine,
    ports: new Uint8Array(adapters),
    lines: new Int32Array(adapters),
  }));
  table.headerLine = headerLine;
  return table;
}

/** With an LMC above 0 an adapter has several LIDs, of which the first counts. */
function addEntry(table: Entries, adapter: number, port: number, lines: Lines): void {
  if (port > NO_PORT) throw lines.error(`There is no port ${port}. Expected at most ${NO_PORT}.`);
  if (port === NO_PORT) return;
  const earlier = table.lines[adapter];
  if (earlier === 0) {
    table.ports[adapter] = port;
    table.lines[adapter] = lines.line;
  } else if (earlier < table.headerLine && table.ports[adapter] !== port && !/path #/.test(lines.raw)) {
    throw lines.error(`This switch has another port for the same adapter on line ${earlier}. Keep one of its tables.`);
  }
}

function byHost(entries: Entries, { adapters, linkAt, topology }: Addresses, node: number): SwitchTable {
  const count = topology.nodes.length;
  const table = {
    headerLine: entries.headerLine,
    links: new Int32Array(count).fill(-1),
    ports: new Uint8Array(count),
    lines: new Int32Array(count),
  };
  const cables = linkAt.get(node) as Map<number, number>;
  adapters.forEach(({ host }, at) => {
    if (entries.lines[at] === 0 || table.lines[host] > 0) return;
    table.links[host] = cables.get(entries.ports[at]) ?? -1;
    table.ports[host] = entries.ports[at];
    table.lines[host] = entries.lines[at];
  });
  return table;
}
