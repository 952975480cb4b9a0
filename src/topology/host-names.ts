import { append, groupBy } from "../base/collections/maps.js";
import { quote, SettingError, type SettingPath, suggestion } from "../base/settings/errors.js";
import { expandHostList } from "../base/settings/host-list.js";
import { LIMITS } from "../base/settings/limits.js";
import { formatCount } from "../base/settings/units.js";
import type { HostName } from "./host-settings.js";
import { hostsOf, parseGuid, type Topology } from "./topology.js";

/** Finds hosts and switches by number, name or GUID, and a machine's adapters by its name. */
export class HostNames {
  readonly hosts: readonly number[];
  private byName: Map<string, number[]> | undefined;
  private byGuid: Map<string | number, number[]> | undefined;

  constructor(private readonly topology: Topology) {
    this.hosts = hostsOf(topology);
  }

  /** The host's number, or -1. */
  find(host: HostName): number {
    const found = this.nodesOf(host);
    return found.length === 1 && !this.topology.nodes[found[0]].isSwitch ? found[0] : -1;
  }

  hostAt(name: HostName, path: SettingPath): number {
    const host = this.find(name);
    if (host < 0) throw new SettingError(path, this.explain(name));
    return host;
  }

  /** One host, all of a machine's adapters, or those of a list such as `node[01-16],login1`, in the order written. */
  hostsAt(name: HostName, path: SettingPath): number[] {
    const refuse = (problem: string) => new SettingError(path, problem);
    if (typeof name === "number") return [this.hostAt(name, path)];
    const names = this.nodesOf(name).length > 0 ? [name] : expandHostList(name, refuse);
    if (names.length === 0) throw refuse(this.explain(name));
    let count = 0;
    return names.flatMap((each) => {
      const found = this.nodesOf(each);
      count += found.length;
      if (count > LIMITS.hosts) throw refuse(`lists more hosts than the limit of ${formatCount(LIMITS.hosts)}.`);
      return found.length > 1 ? found : [this.hostAt(each, path)];
    });
  }

  /** A host or a switch. */
  nodeAt(name: HostName, path: SettingPath): number {
    const found = this.nodesOf(name);
    if (found.length === 1) return found[0];
    if (found.length > 1) throw new SettingError(path, this.explain(name));
    const hint = suggestion(
      String(name),
      this.topology.nodes.map((known) => known.name),
    );
    throw new SettingError(
      path,
      `there is no node ${quote(name)}.${hint} links.csv of a run names them all, as does fabricsim inspect --nodes for a topology file.`,
    );
  }

  /** Why `find` fails, and what is allowed. */
  explain(host: HostName): string {
    const { hosts } = this;
    const { nodes } = this.topology;
    const found = this.nodesOf(host).map((node) => nodes[node].name);
    if (found.length > 1) {
      if (typeof host === "number") return "this GUID has too many digits for a number. Put it in quotes.";
      const shown = `${found.slice(0, 4).join(", ")}${found.length > 4 ? ", ..." : ""}`;
      return `${quote(host)} has ${found.length} adapters, and one is needed here: ${shown}.`;
    }
    const [first, last] = [hosts[0], hosts[hosts.length - 1]];
    const gaps = last - first + 1 > hosts.length ? ", less the switches" : "";
    const allowed = hosts.length === 0 ? "The topology has no hosts." : `Hosts are ${first} to ${last}${gaps}.`;
    const [name] = found;
    if (name && typeof host === "number") return `host ${host} is out of range: that is the switch ${name}. ${allowed}`;
    if (name) return `${quote(host)} is the switch ${name}, not a host. ${allowed}`;
    if (typeof host === "number") return `host ${host} is out of range. ${allowed}`;
    return `no host is named ${quote(host)}.${suggestion(
      host,
      hosts.flatMap((id) => [nodes[id].machine ?? [], nodes[id].name].flat()),
    )} ${allowed}`;
  }

  /** Several only for a machine's name, or for a GUID that lost its last digits by being read as a number. */
  private nodesOf(host: HostName): readonly number[] {
    if (typeof host === "number" || /^\d{1,15}$/.test(host)) {
      if (this.topology.nodes[Number(host)]) return [Number(host)];
      return typeof host === "number" && host > LIMITS.hosts + LIMITS.switches ? this.withGuid(host) : [];
    }
    this.byName ??= this.indexNames();
    // An adapter's description, "gpu01 mlx5_0", stands for gpu01/mlx5_0.
    return this.byName.get(host.toLowerCase().replace(" ", "/")) ?? this.withGuid(parseGuid(host) ?? "");
  }

  /** A node's own name wins over a machine's, that over an alias, and that over a machine's without its domain. */
  private indexNames(): Map<string, number[]> {
    const { nodes } = this.topology;
    const index = (field: "name" | "machine" | "alias", spell = (name: string) => name) => {
      const named = [...nodes.keys()].filter((id) => nodes[id][field]);
      return groupBy(named, (id) => spell(nodes[id][field] as string).toLowerCase());
    };
    const isOneMachine = ([, ids]: [string, number[]]) =>
      ids.every((id) => nodes[id].machine === nodes[ids[0]].machine);
    const short = [...index("machine", (name) => name.split(".")[0])].filter(isOneMachine);
    return new Map([...short, ...index("alias"), ...index("machine"), ...index("name")]);
  }

  /** YAML reads an unquoted `0x...` as a number, so each GUID is known by its value too. */
  private withGuid(wanted: string | number): readonly number[] {
    if (!this.byGuid) {
      const owners = new Map<string | undefined, number>();
      for (const { a, b, ends } of this.topology.links) owners.set(ends?.[0].guid, a).set(ends?.[1].guid, b);
      for (const [id, { guid }] of this.topology.nodes.entries()) owners.set(guid, id);
      const keys = (guid?: string) => (guid === undefined ? [] : [guid, Number(`0x${guid}`)]);
      this.byGuid = new Map();
      for (const [guid, id] of owners) for (const key of keys(guid)) append(this.byGuid, key, id);
    }
    return [...new Set(this.byGuid.get(wanted))];
  }
}
