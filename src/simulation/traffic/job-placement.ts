import { RandomStream } from "../../engine/random.js";
import { quote, SettingError, type SettingPath } from "../../settings/errors.js";
import type { Wiring } from "../../topology/wiring.js";
import { place, placeServers, placeWhole, unitsOf } from "../../workloads/placement.js";
import type { Scenario } from "../scenario.js";
import type { HostName } from "../schema/host-settings.js";
import type { HostNames } from "./host-names.js";

/** What a job's workload asks of its placement. */
export interface Needs {
  /** Undefined where it leaves that to the job's hosts. */
  readonly ranks: number | undefined;
  /** A count, or names. */
  readonly servers?: HostName | readonly HostName[];
}

/**
 * Gives the jobs their hosts. Listed hosts are set aside first, then servers, whole pods and leaves, other counts, and
 * workloads that know their ranks. The rest is free.
 */
export class JobPlacement {
  /** By job. */
  readonly hosts: (readonly number[])[];
  readonly servers: (readonly number[])[];
  private free: readonly number[];

  constructor(
    private readonly scenario: Scenario,
    private readonly wiring: Wiring,
    private readonly names: HostNames,
    needs: readonly (Needs | undefined)[],
  ) {
    const { jobs } = scenario;
    this.hosts = jobs.map(({ hosts }, job) =>
      hosts === "all" || hosts === "free" ? [] : this.listed(hosts, ["jobs", job, "hosts"]),
    );
    this.servers = jobs.map((_, job) => this.listed(needs[job]?.servers ?? [], this.serversPath(job)));
    this.free = without(names.hosts, [...this.hosts, ...this.servers].flat());
    for (const job of jobs.keys()) this.placeServers(job, needs[job]?.servers);

    const turns = [...jobs.keys()].filter((job) => jobs[job].hosts !== "all" && this.hosts[job].length === 0);
    const turnOf = (job: number) => {
      const { hosts, placement } = jobs[job];
      if (hosts === "free") return needs[job]?.ranks === undefined ? 4 : 3;
      return placement === "pods" ? 0 : placement === "leaves" ? 1 : 2;
    };
    for (const job of turns.sort((a, b) => turnOf(a) - turnOf(b))) {
      const { hosts, workload } = jobs[job];
      if (hosts !== "free" || workload.kind !== "flows")
        this.take(job, hosts === "free" ? needs[job]?.ranks : (hosts as number));
    }
    for (const [job, { hosts, placement }] of jobs.entries()) {
      if (hosts !== "all") continue;
      const all = without(names.hosts, this.servers[job]);
      this.hosts[job] =
        placement === "leaves" || placement === "pods"
          ? all
          : place(all, all.length, placement, wiring, this.random(job));
    }
  }

  private serversPath(job: number): SettingPath {
    return ["jobs", job, "workload", this.scenario.jobs[job].workload.kind === "storage" ? "servers" : "server"];
  }

  private random(job: number, what = "placement"): RandomStream {
    return new RandomStream(this.scenario.seed, what, this.scenario.jobs[job].name);
  }

  /** None for a count. */
  private listed(given: HostName | readonly HostName[], path: SettingPath): number[] {
    if (typeof given === "number") return [];
    const seen = new Set<number>();
    return [given].flat().flatMap((name, index) => {
      const at = Array.isArray(given) && path.at(-1) !== "server" ? [...path, index] : path;
      const hosts = this.names.hostsAt(name, at);
      for (const host of hosts) {
        const shown = quote(hosts.length > 1 ? this.wiring.topology.nodes[host].name : name);
        if (seen.has(host)) throw new SettingError(at, `${shown} is listed twice. A host has one rank in a job.`);
        seen.add(host);
      }
      return hosts;
    });
  }

  private placeServers(job: number, given: Needs["servers"]): void {
    const { workload } = this.scenario.jobs[job];
    const path = this.serversPath(job);
    const own = new Set(this.servers[job]);
    const both = this.hosts[job].find((host) => own.has(host));
    if (both !== undefined) {
      throw new SettingError(
        path,
        `${this.wiring.topology.nodes[both].name} is also one of the job's hosts. A server cannot also be a worker or client of its job.`,
      );
    }
    if (
      workload.kind === "parameter-server" &&
      workload.server !== undefined &&
      this.scenario.jobs[job].hosts === "all"
    ) {
      throw new SettingError(
        path,
        `${quote(workload.server)} is also a worker, since the job has all hosts. Give it hosts: free, a count or a list.`,
      );
    }
    if (typeof given !== "number") return;
    if (given > this.free.length)
      throw new SettingError(path, `${this.tooMany(given)} List the servers to share other jobs' hosts.`);
    this.servers[job] = placeServers(
      this.free,
      given,
      ("layout" in workload && workload.layout) || "isolated",
      this.wiring,
      this.random(job, "servers"),
    );
    this.free = without(this.free, this.servers[job]);
  }

  /** Without a count, it takes all that it can. */
  private take(job: number, count: number | undefined): void {
    const { free, wiring } = this;
    const { hosts, placement } = this.scenario.jobs[job];
    const path = ["jobs", job, "hosts"];
    if (placement !== "leaves" && placement !== "pods") {
      if (typeof hosts === "number" && hosts > free.length) {
        throw new SettingError(path, `${this.tooMany(hosts)} Jobs can share hosts through a list, or all.`);
      }
      this.hosts[job] = place(free, count ?? free.length, placement, wiring, this.random(job));
      this.free = without(free, this.hosts[job]);
      return;
    }
    const others = new Set(this.servers.filter((_, other) => other !== job).flat());
    const isOpen = new Set([...free, ...others, ...this.servers[job]]);
    const units = unitsOf(placement, this.names.hosts, wiring).filter((unit) => unit.every((host) => isOpen.has(host)));
    const hasOthers = (unit: readonly number[]) => Number(unit.some((host) => others.has(host)));
    const isFree = new Set(free);
    const offered = units
      .sort((a, b) => hasOthers(a) - hasOthers(b))
      .map((unit) => unit.filter((host) => isFree.has(host)));
    const reserved = placeWhole(offered, count ?? free.length);
    if (count !== undefined && reserved.length < count) {
      throw new SettingError(
        path,
        `needs ${count} hosts in whole ${placement}, and those that no other job uses have ${reserved.length}. Use fewer hosts, or another placement.`,
      );
    }
    this.hosts[job] = reserved.slice(0, count);
    this.free = without(free, reserved);
  }

  private tooMany(count: number): string {
    return `${count} is too many: ${this.free.length} of the ${this.names.hosts.length} hosts are free.`;
  }
}

function without(hosts: readonly number[], taken: readonly number[]): number[] {
  const gone = new Set(taken);
  return hosts.filter((host) => !gone.has(host));
}
