import { RandomStream } from "../../base/random.js";
import { quote, SettingError, type SettingPath, type Warn } from "../../base/settings/errors.js";
import { toBps, toBytes, toPs } from "../../base/settings/schema.js";
import { parseShare } from "../../base/settings/units.js";
import type { Scenario } from "../../simulation/scenario.js";
import type { HostName } from "../../topology/host-settings.js";
import type { Wiring } from "../../topology/wiring.js";
import type { WorkloadSettings } from "../job-settings.js";
import { type Allotment, type Planner, rankHosts } from "../workload.js";
import type { IoTrace } from "./io-trace.js";
import type { LoopPlan, NeighboursPlan, Pauses, StoragePlan } from "./loop-plan.js";
import { gridNeighbours, gridOf, randomPairs } from "./neighbours.js";
import { loopWorkloads, STORAGE_DEFAULTS } from "./settings.js";
import { NOTICE_BYTES } from "./storage.js";
import { evenPieces, piecesOf, serverLayouts, targetsOf } from "./striping.js";

export type LoopWorkload = Extract<WorkloadSettings, { kind: keyof typeof loopWorkloads }>;
type Storage = Extract<LoopWorkload, { kind: "storage" }>;

export interface LoopInputs {
  readIoTrace(path: string): IoTrace;
  warn: Warn;
}

export const isLoop = (workload: WorkloadSettings): workload is LoopWorkload => workload.kind in loopWorkloads;

/** Turns one job's settings into the loops of its hosts. */
export class LoopPlanner implements Planner {
  readonly ranks: number | undefined;
  readonly servers: HostName | readonly HostName[] | undefined;
  readonly defaults: object | undefined;
  private readonly trace: IoTrace | undefined;
  private readonly name: string;
  private readonly path: SettingPath;

  constructor(
    private readonly scenario: Scenario,
    private readonly workload: LoopWorkload,
    private readonly job: number,
    private readonly inputs: LoopInputs,
  ) {
    this.name = scenario.jobs[job].name;
    this.path = ["jobs", job, "workload"];
    if (workload.kind === "stencil") this.ranks = workload.grid?.reduce((all, side) => all * side, 1);
    if (workload.kind !== "storage") return;
    this.checkStorage(workload);
    this.trace = workload.path === undefined ? undefined : inputs.readIoTrace(workload.path);
    this.ranks = this.trace?.machines;
    this.servers = workload.servers ?? (this.trace && Math.max(workload.stripes, targetsOf(this.trace).length));
    const { layout, ...ofRequests } = STORAGE_DEFAULTS;
    this.defaults = { ...(typeof this.servers === "number" && { layout }), ...(!this.trace && ofRequests) };
  }

  plan({ hosts: given, servers, wiring }: Allotment): { loop: LoopPlan } {
    const { workload, scenario, job, ranks } = this;
    const least = workload.kind === "storage" ? 1 : 2;
    const hosts = rankHosts(given, { ranks, least }, { scenario, job, warn: this.inputs.warn });
    const pauses = {
      seed: scenario.seed,
      intervalPs: toPs(workload.interval),
      jitter: workload.jitter,
      stagger: workload.stagger,
    };
    if (workload.kind === "storage") return { loop: this.storage(workload, hosts, servers, pauses, wiring) };
    return { loop: this.neighbours(workload, hosts, pauses) };
  }

  private neighbours(
    workload: Exclude<LoopWorkload, Storage>,
    hosts: readonly number[],
    pauses: Pauses,
  ): NeighboursPlan {
    const { kind, iterations } = workload;
    const neighbours =
      workload.kind === "pairs"
        ? randomPairs(hosts.length, new RandomStream(this.scenario.seed, "traffic", this.name))
        : gridNeighbours(workload.grid ?? gridOf(hosts.length, 3));
    if (kind === "pairs" && hosts.length % 2 === 1)
      this.inputs.warn(`Job ${quote(this.name)} has an odd number of hosts, so one idles.`);
    const messages = neighbours.reduce((sum, own) => sum + own.length, 0);
    const messageBytes = toBytes(workload.size);
    return { kind, hosts, iterations, neighbours, messageBytes, pauses, messages, bytes: messages * messageBytes };
  }

  private checkStorage(workload: Storage): void {
    const { path } = this;
    if ((workload.size === undefined) === (workload.path === undefined)) {
      throw new SettingError(path, `needs size or path${workload.size === undefined ? "" : ", not both"}.`);
    }
    if (workload.servers === undefined && workload.path === undefined) {
      throw new SettingError(
        [...path, "servers"],
        "is missing. Expected a count of servers, or a list of their numbers or names.",
      );
    }
    const fixed = (["operation", "burst"] as const).find((key) => workload[key] !== undefined);
    if (workload.path !== undefined && fixed)
      throw new SettingError([...path, fixed], "does not apply to a trace. Remove it.");
    if (workload.layout !== undefined && typeof (workload.servers ?? 0) !== "number") {
      throw new SettingError([...path, "layout"], "applies only to a count of servers. Remove it, or give a count.");
    }
  }

  private storage(
    workload: Storage,
    clients: readonly number[],
    servers: readonly number[],
    pauses: Pauses,
    wiring: Wiring,
  ): StoragePlan {
    const { trace } = this;
    const {
      stripes,
      iterations,
      throttle,
      operation = STORAGE_DEFAULTS.operation,
      burst = STORAGE_DEFAULTS.burst,
    } = workload;
    if (stripes > servers.length) {
      throw new SettingError(
        [...this.path, "stripes"],
        `${stripes} is not allowed. Expected at most the ${servers.length} servers.`,
      );
    }
    const hosts = trace ? trace.ranks.map(({ machine }) => clients[machine]) : clients;
    const drainBps = workload.drain === undefined ? Number.POSITIVE_INFINITY : toBps(workload.drain);
    const linkBps = (host: number) => wiring.rateBps[wiring.networkPortsOf(host)[0]] ?? drainBps;
    const serverBps = servers.reduce((least, host) => Math.min(least, linkBps(host)), drainBps);
    const share = throttle === "off" ? Number.POSITIVE_INFINITY : parseShare(throttle);
    const active = trace ? trace.ranks.filter(({ requests }) => requests.count > 0).length : hosts.length;
    const throttleBps =
      share === undefined ? toBps(throttle) : (share * serverBps) / Math.max(1, Math.ceil(active / servers.length));
    const common = { kind: "storage" as const, hosts, servers, iterations, stripes, pauses, drainBps, throttleBps };
    if (trace) return { ...common, requests: trace, ...this.volumeOf(trace, stripes, servers.length) };
    const requests = {
      bytes: toBytes(workload.size ?? 0),
      isWrite: operation === "write",
      burst,
    };
    const count = hosts.length * requests.burst;
    const pieces = evenPieces(requests.bytes, 0, stripes, servers.length).size;
    return {
      ...common,
      requests,
      messages: 2 * count * pieces,
      bytes: count * (requests.bytes + pieces * NOTICE_BYTES),
    };
  }

  private volumeOf(trace: IoTrace, stripes: number, servers: number): { messages: number; bytes: number } {
    const layouts = serverLayouts(trace, stripes, servers);
    const volume = { messages: 0, bytes: 0 };
    for (const { requests } of trace.ranks) {
      requests.bytes.forEach((bytes, at) => {
        const pieces = piecesOf(layouts[requests.file[at]], requests.offsetBytes[at], bytes).size;
        volume.messages += 2 * pieces;
        volume.bytes += bytes + pieces * NOTICE_BYTES;
      });
    }
    return volume;
  }
}
