import { quote, SettingError, type SettingPath, suggestion } from "../settings/errors.js";
import { hostsOf, type Topology } from "../topology/topology.js";
import type { HostName } from "./job-settings.js";

/** Finds hosts and switches by number or name. */
export class HostNames {
  readonly hosts: readonly number[];
  private byName: Map<string, number> | undefined;

  constructor(private readonly topology: Topology) {
    this.hosts = hostsOf(topology);
  }

  /** The host's number, or -1. */
  find(host: HostName): number {
    const node = this.nodeOf(host);
    return this.topology.nodes[node]?.isSwitch === false ? node : -1;
  }

  hostAt(name: HostName, path: SettingPath): number {
    const host = this.find(name);
    if (host < 0) throw new SettingError(path, this.explain(name));
    return host;
  }

  /** A host or a switch. */
  nodeAt(name: HostName, path: SettingPath): number {
    const { nodes } = this.topology;
    const node = this.nodeOf(name);
    if (nodes[node]) return node;
    const hint = suggestion(
      String(name),
      nodes.map((known) => known.name),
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
    const node = nodes[this.nodeOf(host)];
    const [first, last] = [hosts[0], hosts[hosts.length - 1]];
    const gaps = last - first + 1 > hosts.length ? ", less the switches" : "";
    const allowed = hosts.length === 0 ? "The topology has no hosts." : `Hosts are ${first} to ${last}${gaps}.`;
    if (node && typeof host === "number")
      return `host ${host} is out of range: that is the switch ${node.name}. ${allowed}`;
    if (node) return `${quote(host)} is the switch ${node.name}, not a host. ${allowed}`;
    if (typeof host === "number") return `host ${host} is out of range. ${allowed}`;
    return `no host is named ${quote(host)}.${suggestion(
      host,
      hosts.map((id) => nodes[id].name),
    )} ${allowed}`;
  }

  private nodeOf(host: HostName): number {
    if (typeof host === "number" || /^\d+$/.test(host)) return Number(host);
    this.byName ??= new Map(this.topology.nodes.map(({ name }, node) => [name.toLowerCase(), node]));
    return this.byName.get(host.toLowerCase()) ?? -1;
  }
}
