import { IdleSettingError, quote, SettingError, type SettingPath } from "../../base/settings/errors.js";
import { LIMITS } from "../../base/settings/limits.js";
import { toBps, toBytes, toPs } from "../../base/settings/schema.js";
import { formatCount } from "../../base/settings/units.js";
import type { Scenario } from "../../simulation/scenario.js";
import type { HostName } from "../../topology/host-settings.js";
import type { Wiring } from "../../topology/wiring.js";
import { type CollectiveOptions, IN_NETWORK, type Seat } from "../collectives/group-layout.js";
import type { Collective } from "../collectives/kinds.js";
import { type SizeMatrix, unevenAllToAll } from "../exchange/exchange.js";
import { type ExchangeInputs, matrixOf } from "../exchange/prepare.js";
import { onePacket } from "../exchange/settings.js";
import type { JobSettings, WorkloadSettings } from "../job-settings.js";
import { trainingRanks, trainingSchedule } from "../training/settings.js";
import { type Allotment, type Planner, rankHosts } from "../workload.js";
import { Groups, type RankPlan } from "./rank-plan.js";
import { CHAKRA_DEFAULTS, everyRank, OpKind, type Schedule, type Trace, type Work } from "./schedule.js";
import { defaultChannels, rankWorkloads, serverFragment } from "./settings.js";
import { findMismatches, type Volume, volumeOf } from "./survey.js";
import { WorkBuilder } from "./work-builder.js";

export type RankWorkload = Extract<WorkloadSettings, { kind: keyof typeof rankWorkloads }>;

export interface RankInputs extends ExchangeInputs {
  readTrace(path: string, groupsPath: string | undefined): Trace;
}

export const hasRanks = (workload: WorkloadSettings): workload is RankWorkload => workload.kind in rankWorkloads;

const OPTION_KEYS = {
  sizeBytes: "size",
  flops: "flops",
  elementBytes: "elementBytes",
  defaultGroup: "defaultGroup",
  dimensions: "dimensions",
  memoryBps: "memoryRate",
  dialect: "dialect",
  nics: "nics",
} as const;

/** Turns one job's settings into the work of its ranks. */
export class RankPlanner implements Planner {
  /** Counts each adapter of a rank, since each takes a host. */
  readonly ranks: number | undefined;
  /** A count, or a list of one. */
  readonly servers: number | readonly HostName[] | undefined;
  readonly defaults: Record<string, unknown> = {};
  private readonly trace: Trace | undefined;
  private readonly matrix: SizeMatrix | undefined;
  private readonly nics: number;
  private readonly settings: JobSettings;
  private readonly path: SettingPath;

  constructor(
    private readonly scenario: Scenario,
    private readonly workload: RankWorkload,
    private readonly job: number,
    private readonly inputs: RankInputs,
  ) {
    if (workload.kind === "parameter-server") this.servers = workload.server === undefined ? 1 : [workload.server];
    this.settings = scenario.jobs[job];
    this.path = ["jobs", job, "workload"];
    this.trace = workload.kind === "trace" ? inputs.readTrace(workload.path, workload.groups) : undefined;
    this.matrix = workload.kind === "all-to-all" ? matrixOf(workload, this.path, inputs) : undefined;
    this.nics = workload.kind === "trace" && this.trace?.nics ? (workload.nics ?? this.trace.nics) : 1;
    const ranks = workload.kind === "training" ? trainingRanks(workload) : (this.trace?.ranks ?? this.matrix?.rows);
    this.ranks = ranks && ranks * this.nics;
  }

  plan({ hosts: given, servers, wiring, mostFlows }: Allotment): { ranks: RankPlan } {
    const { scenario, workload, job, path, nics } = this;
    this.checkNics(given.length);
    const nicHosts = rankHosts(given, { ranks: this.ranks, nics }, { scenario, job, warn: this.inputs.warn });
    const hosts = nicHosts.filter((_, at) => at % nics === 0);
    const { iterations } = workload;
    // Only its files count a Chakra trace's ranks, so they must match a job's own count or list of hosts.
    const isCounted =
      this.trace?.format === "chakra" && this.settings.hosts !== "free" && this.settings.hosts !== "all";
    const schedule = this.scaled(this.scheduleFor((isCounted ? given : hosts).length));
    const operations = iterations * schedule.works.reduce((sum, work) => sum + Math.max(1, work.count), 0);
    this.checkCount(operations, LIMITS.operations, "operations over all ranks and iterations");
    this.checkCount(schedule.communicators.length, LIMITS.communicators, "process groups");

    const options = optionsOf(workload);
    const placed = { schedule, seats: hosts.map((host) => seatOf(host, wiring)), options };
    const volume = volumeOf(schedule, new Groups(placed), options.queuePairs, mostFlows / iterations);
    const messages = volume.messages * iterations;
    if (messages > mostFlows) {
      const problem = `sends more messages than the limit of ${formatCount(LIMITS.flows)} flows and messages for all jobs together.`;
      throw new SettingError(path, `${problem} Use fewer iterations or channels, or an algorithm with fewer steps.`);
    }
    this.refuseIdleSettings(volume, options);
    this.warnOfIdle(volume);
    const takesChannels = "queuePairs" in workload && volume.collectives.size > 0;
    if (takesChannels) this.defaults.channels = defaultChannels(scenario);
    if (this.trace?.format === "chakra") Object.assign(this.defaults, CHAKRA_DEFAULTS);
    const mismatches = findMismatches(schedule);
    const ranks = {
      ...placed,
      ...this.stragglers(schedule),
      hosts,
      nics,
      nicHosts,
      iterations,
      inNetwork: this.inNetwork(options, servers),
      mismatches,
      messages,
      bytes: volume.bytes * iterations,
    };
    return { ranks };
  }

  private checkNics(hosts: number): void {
    const { nics, ranks: needed = 0 } = this;
    if (nics === 1 || hosts >= needed) return;
    const each = `each of its ${formatCount(needed / nics)} ranks has ${nics} nics, and each nic is a host`;
    const remedy = "Give it more hosts, or set the workload's nics to the adapters that a rank has.";
    throw new SettingError(
      ["jobs", this.job, "hosts"],
      `this trace needs ${formatCount(needed)} hosts, and has ${formatCount(hosts)}: ${each}. ${remedy}`,
    );
  }

  private refuseIdleSettings(
    { collectives }: Volume,
    { algorithms, channels = 1, queuePairs }: CollectiveOptions,
  ): void {
    const refuse = (key: string, lacking: string) =>
      new IdleSettingError([...this.path, key], `does nothing, since this workload has no ${lacking}. Remove it.`);
    const applied = tunedCollective(this.workload);
    if (!this.matrix && !collectives.has(applied) && algorithms[applied] !== "ring") throw refuse("algorithm", applied);
    if (collectives.size > 0) return;
    const lacking = this.matrix ? "collective to divide: a matrix is sent as single messages" : "collective";
    if (channels > 1) throw refuse("channels", lacking);
    if (queuePairs > 1) throw refuse("queuePairs", lacking);
  }

  private warnOfIdle(volume: Volume): void {
    const name = `Job ${quote(this.settings.name)}`;
    if (volume.loneCollectives > 0) {
      const count = formatCount(volume.loneCollectives);
      this.inputs.warn(`${name} has collectives on groups of one rank, which move nothing: ${count} over all ranks.`);
    }
    if (volume.messages === 0) this.inputs.warn(`${name} sends nothing: 0 bytes enter the network.`);
  }

  private inNetwork({ algorithms }: CollectiveOptions, servers: readonly number[]): RankPlan["inNetwork"] {
    const mtuBytes = toBytes(this.scenario.fabric.mtu);
    const { workload, path } = this;
    const given = "fragment" in workload ? workload.fragment : undefined;
    if (algorithms["all-reduce"] !== IN_NETWORK) {
      // A whole packet is the default, and what other algorithms send too.
      if (given === undefined || toBytes(given) === mtuBytes) return undefined;
      throw new IdleSettingError([...path, "fragment"], "applies only to the algorithm in-network. Remove it.");
    }
    if (servers.length > 1) throw new SettingError([...path, "server"], `names ${servers.length} hosts. Expected one.`);
    const usual = (servers.length > 0 ? serverFragment : onePacket)(this.scenario);
    this.defaults.fragment = usual;
    const fragmentBytes = toBytes(given ?? usual);
    if (fragmentBytes > mtuBytes)
      throw new SettingError(
        [...path, "fragment"],
        `${given} is not allowed. Expected at most the MTU, ${mtuBytes} bytes.`,
      );
    return { fragmentBytes, server: servers[0] };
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
    const { size, flops, elementBytes, defaultGroup, dimensions, memoryRate, dialect } = workload;
    return (trace as Trace).schedule(ranks, {
      sizeBytes: size === undefined ? size : toBytes(size),
      flops,
      elementBytes,
      defaultGroup: defaultGroup === undefined ? defaultGroup : [defaultGroup].flat().map(String),
      dimensions,
      memoryBps: memoryRate === undefined ? memoryRate : toBps(memoryRate),
      dialect,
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

  private checkRank(rank: number, ranks: number, path: SettingPath): void {
    if (rank >= ranks) throw new SettingError(path, `${rank} is not allowed. Expected a rank from 0 to ${ranks - 1}.`);
  }

  private checkCount(count: number, most: number, what: string): void {
    if (count > most)
      throw new SettingError(this.path, `has ${formatCount(count)} ${what}; the limit is ${formatCount(most)}.`);
  }
}

/** The collective that the workload's `algorithm` is about. */
function tunedCollective({ kind }: RankWorkload): Collective {
  return kind === "trace" || kind === "training" || kind === "parameter-server" ? "all-reduce" : kind;
}

function optionsOf(workload: RankWorkload): CollectiveOptions {
  if (workload.kind === "barrier") return { algorithms: {}, channels: 1, queuePairs: 1 };
  if (workload.kind === "parameter-server") {
    return { algorithms: { "all-reduce": IN_NETWORK }, channels: 1, queuePairs: 1, hasServer: true };
  }
  const { algorithm, channels, queuePairs } = workload;
  return { algorithms: { [tunedCollective(workload)]: algorithm }, channels, queuePairs };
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
