import type { Messaging, Program } from "../engine/messaging.js";
import { Network, type NetworkOptions, type NetworkResults, type Signal } from "../network/network.js";
import type { SampleTable } from "../network/samples.js";
import type { Observer, Timeline } from "../network/timeline.js";
import { BackToBackProgram, SlottedProgram } from "../workloads/exchange-programs.js";
import { FlowProgram, type FlowTimes } from "../workloads/flow-program.js";
import type { RankLog } from "../workloads/ranks/rank-log.js";
import { RankProgram } from "../workloads/ranks/rank-program.js";
import type { Model } from "./model.js";

/** All that passes between shards, once a window. It is plain data. */
export interface Mail {
  readonly records: Int32Array;
  readonly signals: readonly Signal[];
}

export interface ShardResults extends NetworkResults {
  /** By job: the times of its flows, or the logs of its local ranks. */
  readonly records: readonly (FlowTimes | (RankLog | undefined)[])[];
}

export interface Series {
  readonly timeline?: Timeline;
  readonly probes?: SampleTable;
  readonly progress?: SampleTable;
}

function createProgram({ experiment, slots }: Model, index: number, messaging: Messaging) {
  const job = experiment.jobs[index];
  const { ranks, exchange } = job;
  if (ranks) return new RankProgram(job, ranks, messaging);
  if (!exchange) return new FlowProgram(job, messaging);
  if (!exchange.plan) return new BackToBackProgram(job, exchange, messaging);
  return new SlottedProgram(job, exchange, messaging, exchange.plan, slots[index]?.slotPs as number);
}

/** Runs some of a model's partitions. Shards share nothing but `Mail`, so each could have a thread of its own. */
export class Shard {
  private readonly network: Network;
  private readonly observers: readonly Observer[];
  private readonly programs: readonly ReturnType<typeof createProgram>[];

  constructor(
    readonly model: Model,
    options: Partial<NetworkOptions> = {},
  ) {
    const {
      owned = new Uint8Array(model.partitions.count).fill(1),
      reorder,
      logPauses = false,
      timeline = false,
    } = options;
    this.network = new Network(model, { owned, reorder, logPauses, timeline });
    this.observers = [this.network.timeline, this.network.probes, this.network.progress].filter(
      (observer) => observer !== undefined,
    );
    this.programs = model.experiment.jobs.map((_, job) =>
      this.network.addProgram((messaging) => createProgram(model, job, messaging)),
    );
  }

  get events(): number {
    return this.network.engine.events;
  }

  get activity(): number {
    return this.network.activity;
  }

  get deliveredBytes(): number {
    return this.network.counters.reduce((sum, job) => sum + job.deliveredBytes, 0);
  }

  nextWindowPs(): number {
    return this.network.engine.nextWindowPs();
  }

  /** Returns what the other shards must be given before the next window, if anything. */
  runWindow(startPs: number): Mail | undefined {
    const { engine, signals } = this.network;
    for (const observer of this.observers) observer.beforeWindow(startPs);
    engine.runWindow(startPs, this.model.stopPs, this.network);
    if (signals.length === 0 && !engine.hasOutbox()) return undefined;
    return { records: engine.takeOutbox(), signals: signals.splice(0) };
  }

  /** `idle` is about all shards together. */
  endWindow(startPs: number, idle: boolean): void {
    for (const observer of this.observers) observer.afterWindow(startPs, idle);
  }

  /** Takes the mail of all shards, its own included. Every shard acts on all signals, in one order. */
  deliver(mail: readonly Mail[]): void {
    for (const { records } of mail) this.network.engine.receive(records);
    const signals = mail
      .flatMap((item) => item.signals)
      .sort((a, b) => a.atPs - b.atPs || a.job - b.job || a.tag - b.tag);
    for (const { atPs, job, tag } of signals) (this.programs[job] as Program).onSignal?.(atPs, tag);
  }

  /** The time series, up to the end of the run. */
  series(endPs: number): Series {
    const { timeline, probes, progress } = this.network;
    return { timeline: timeline?.finish(endPs), probes: probes?.finish(endPs), progress: progress?.finish(endPs) };
  }

  results(): ShardResults {
    return {
      ...this.network.results(),
      records: this.programs.map((program) => (program instanceof RankProgram ? program.logs() : program.times)),
    };
  }
}
