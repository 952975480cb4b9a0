import { ATP_FRAGMENT_BYTES } from "../../aggregation/plan.js";
import { quote, SettingError } from "../../settings/errors.js";
import { LIMITS } from "../../settings/limits.js";
import { toBytes, toPs } from "../../settings/schema.js";
import { formatCount } from "../../settings/units.js";
import type { Wiring } from "../../topology/wiring.js";
import { type CollectiveOptions, IN_NETWORK, type Seat } from "../../workloads/collectives/group-layout.js";
import type { Collective } from "../../workloads/collectives/kinds.js";
import { type SizeMatrix, unevenAllToAll } from "../../workloads/exchange.js";
import { Groups, type RankPlan } from "../../workloads/ranks/rank-plan.js";
import { everyRank, OpKind, type Schedule, type Trace, type Work } from "../../workloads/ranks/schedule.js";
import { findMismatches, volumeOf } from "../../workloads/ranks/survey.js";
import { WorkBuilder } from "../../workloads/ranks/work-builder.js";
import type { HostName } from "../schema/host-settings.js";
import type { JobSettings, WorkloadSettings } from "../schema/job-settings.js";
import { rankWorkloads } from "../schema/rank-settings.js";
import { trainingRanks, trainingSchedule } from "../schema/training-settings.js";
import { type ExchangeInputs, matrixOf } from "./exchange-planner.js";

export type RankWorkload = Extract<WorkloadSettings, { kind: keyof typeof rankWorkloads }>;

export interface RankInputs extends ExchangeInputs {
  readTrace(path: string, groupsPath: string | undefined): Trace;
}

export const hasRanks = (workload: WorkloadSettings): workload is RankWorkload => workload.kind in rankWorkloads;

const OPTION_KEYS = { sizeBytes: "size", flops: "flops", elementBytes: "elementBytes" } as const;

/** Turns one job's settings into the work of its ranks. */
export class RankPlanner {
  /** How many ranks the workload has, unless it leaves that to the job's hosts. */
  readonly ranks: number | undefined;
  /** A count, or a list of one. */
  readonly servers: number | readonly HostName[] | undefined;
  private readonly trace: Trace | undefined;
  private readonly matrix: SizeMatrix | undefined;
  private readonly path: (string | number)[];

  constructor(
    private readonly settings: JobSettings,
    private readonly workload: RankWorkload,
    private readonly job: number,
    private readonly inputs: RankInputs,
  ) {
    if (workload.kind === "parameter-server") this.servers = workload.server === undefined ? 1 : [workload.server];
    this.path = ["jobs", job, "workload"];
    this.trace = workload.kind === "trace" ? inputs.readTrace(workload.path, workload.groups) : undefined;
    this.matrix = workload.kind === "all-to-all" ? matrixOf(workload, this.path, inputs) : undefined;
    this.ranks = workload.kind === "training" ? trainingRanks(workload) : (this.trace?.ranks ?? this.matrix?.rows);
  }

  plan(
    given: readonly number[],
    servers: readonly number[],
    wiring: Wiring,
    mtuBytes: number,
    mostMessages: number,
  ): RankPlan {
    const { workload, path } = this;
    const hosts = this.takeHosts(given);
    const { iterations } = workload;
    const schedule = this.scaled(this.scheduleFor(hosts.length));
    const operations = iterations * schedule.works.reduce((sum, work) => sum + Math.max(1, work.count), 0);
    this.checkCount(operations, LIMITS.operations, "operations over all ranks and iterations");
    this.checkCount(schedule.communicators.length, LIMITS.communicators, "process groups");

    const applied =
      workload.kind === "trace" || workload.kind === "training" || workload.kind === "parameter-server"
        ? "all-reduce"
        : workload.kind;
    const options: CollectiveOptions =
      workload.kind === "barrier"
        ? { algorithms: {}, channels: 1, queuePairs: 1 }
        : workload.kind === "parameter-server"
          ? { algorithms: { "all-reduce": IN_NETWORK }, channels: 1, queuePairs: 1, hasServer: true }
          : {
              algorithms: { [applied]: workload.algorithm },
              channels: workload.channels,
              queuePairs: workload.queuePairs,
            };
    const placed = { schedule, seats: hosts.map((host) => seatOf(host, wiring)), options };
    const volume = volumeOf(schedule, new Groups(placed), options.queuePairs, mostMessages / iterations);
    const messages = volume.messages * iterations;
    if (messages > mostMessages) {
      const problem = `sends more messages than the limit of ${formatCount(LIMITS.flows)} flows and messages for all jobs together.`;
      throw new SettingError(path, `${problem} Use fewer iterations or channels, or an algorithm with fewer steps.`);
    }
    const name = `Job ${quote(this.settings.name)}`;
    if (volume.loneCollectives > 0) {
      const count = formatCount(volume.loneCollectives);
      this.inputs.warn(`${name} has collectives on groups of one rank, which move nothing: ${count} over all ranks.`);
    }
    const idle = [
      !this.matrix && !volume.collectives.has(applied) && options.algorithms[applied] !== "ring" && "algorithm",
      volume.collectives.size === 0 && options.channels !== undefined && "channels",
      volume.collectives.size === 0 && options.queuePairs > 1 && "queuePairs",
    ].filter(Boolean);
    if (idle.length > 0)
      this.inputs.warn(`${name} has no collective to which these settings apply: ${idle.join(", ")}.`);
    if (messages === 0) this.inputs.warn(`${name} sends nothing: 0 bytes enter the network.`);
    const mismatches = findMismatches(schedule);
    return {
      ...placed,
      ...this.stragglers(schedule),
      hosts,
      iterations,
      inNetwork: this.inNetwork(options, servers, mtuBytes),
      mismatches,
      messages,
      bytes: volume.bytes * iterations,
    };
  }

  private inNetwork(
    { algorithms }: CollectiveOptions,
    servers: readonly number[],
    mtuBytes: number,
  ): RankPlan["inNetwork"] {
    const { workload, path } = this;
    const given = "fragment" in workload ? workload.fragment : undefined;
    if (algorithms["all-reduce"] !== IN_NETWORK) {
      if (given !== undefined) this.inputs.warn(`${path.join(".")}.fragment applies only to the algorithm in-network.`);
      return undefined;
    }
    if (servers.length > 1) throw new SettingError([...path, "server"], `names ${servers.length} hosts. Expected one.`);
    const fragmentBytes =
      given === undefined ? Math.min(mtuBytes, servers.length > 0 ? ATP_FRAGMENT_BYTES : mtuBytes) : toBytes(given);
    if (fragmentBytes > mtuBytes)
      throw new SettingError(
        [...path, "fragment"],
        `${given} is not allowed. Expected at most the MTU, ${mtuBytes} bytes.`,
      );
    return { fragmentBytes, server: servers[0] };
  }

  private takeHosts(hosts: readonly number[]): readonly number[] {
    const { ranks = Math.max(1, hosts.length), settings } = this;
    if (hosts.length < ranks) {
      const problem = `this ${this.workload.kind} needs ${formatCount(ranks)} host${ranks > 1 ? "s" : ""}, and has ${formatCount(hosts.length)}. Use a larger topology, or give a list or all to share other jobs' hosts.`;
      throw new SettingError(["jobs", this.job, "hosts"], problem);
    }
    if (hosts.length > ranks && settings.hosts !== "all") {
      this.inputs.warn(
        `Job ${quote(settings.name)} has ${ranks} ranks, so it uses only the first ${ranks} of its ${hosts.length} hosts.`,
      );
    }
    return hosts.slice(0, ranks);
  }

  private scheduleFor(ranks: number): Schedule {
    const { workload, trace, path } = this;
    if (workload.kind === "training") return trainingSchedule(workload, ranks, path);
    if (workload.kind === "all-to-all" && this.matrix)
      return unevenAllToAll(this.matrix, workload.algorithm === "direct");
    if (workload.kind === "parameter-server")
      return oneCollective("all-reduce", toBytes(workload.size), 0, ranks, toPs(workload.compute));
    if (workload.kind !== "trace") {
      const root = "root" in workload ? workload.root : 0;
      this.checkRank(root, ranks, [...path, "root"]);
      return oneCollective(workload.kind, "size" in workload ? toBytes(workload.size ?? 0) : 0, root, ranks);
    }
    const { format, takes } = trace as Trace;
    for (const [option, key] of Object.entries(OPTION_KEYS)) {
      if (workload[key] === undefined || takes.some((taken) => taken === option)) continue;
      throw new SettingError([...path, key], `does not apply to a trace of the format ${format}. Remove it.`);
    }
    const { size, flops, elementBytes } = workload;
    return (trace as Trace).schedule(ranks, {
      sizeBytes: size === undefined ? size : toBytes(size),
      flops,
      elementBytes,
    });
  }

  /** A message that had bytes keeps at least one. */
  private scaled(schedule: Schedule): Schedule {
    const scale = "scale" in this.workload ? this.workload.scale : 1;
    if (scale === 1) return schedule;
    const times = (amount: number) => (amount === 0 ? 0 : Math.max(1, Math.round(amount * scale)));
    const copies = new Map(
      [...new Set(schedule.works)].map((work) => [work, { ...work, amount: work.amount.map(times) }]),
    );
    const { works, implements: whole } = schedule;
    return {
      ...schedule,
      works: works.map((work) => copies.get(work) as Work),
      implements: whole && { ...whole, bytes: times(whole.bytes) },
    };
  }

  private stragglers({ works }: Schedule): Pick<RankPlan, "delaysPs" | "computeFactors"> {
    const delaysPs = works.map(() => 0);
    const computeFactors = works.map(() => 1);
    const seen = new Set<number>();
    for (const [index, { rank, delay, slowdown }] of (this.settings.stragglers ?? []).entries()) {
      const path = ["jobs", this.job, "stragglers", index];
      this.checkRank(rank, works.length, [...path, "rank"]);
      if (seen.has(rank)) throw new SettingError([...path, "rank"], `${rank} is listed twice.`);
      seen.add(rank);
      if (slowdown > 1 && !works[rank].kind.includes(OpKind.Compute)) {
        throw new SettingError(
          [...path, "slowdown"],
          `does nothing, since rank ${rank} has no compute. Give it a delay.`,
        );
      }
      delaysPs[rank] = toPs(delay);
      computeFactors[rank] = slowdown;
    }
    return { delaysPs, computeFactors };
  }

  private checkRank(rank: number, ranks: number, path: (string | number)[]): void {
    if (rank >= ranks) throw new SettingError(path, `${rank} is not allowed. Expected a rank from 0 to ${ranks - 1}.`);
  }

  private checkCount(count: number, most: number, what: string): void {
    if (count > most)
      throw new SettingError(this.path, `has ${formatCount(count)} ${what}; the limit is ${formatCount(most)}.`);
  }
}

function oneCollective(kind: Collective, bytes: number, root: number, ranks: number, computePs = 0): Schedule {
  const builder = new WorkBuilder();
  const row = builder.collective(kind, kind, bytes, 0, root);
  if (computePs > 0) builder.after(row, builder.compute("compute", computePs));
  return { works: new Array(ranks).fill(builder.finish()), communicators: [everyRank(ranks)] };
}

function seatOf(host: number, wiring: Wiring): Seat {
  if (wiring.serverOf[host] >= 0) return { node: wiring.serverOf[host], hasNvLink: true };
  const [port] = wiring.portsOf(host);
  return { node: port === undefined ? host : wiring.neighbourOf(port), hasNvLink: false };
}
