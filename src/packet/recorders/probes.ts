import { append } from "../../base/collections/maps.js";
import { Samples, type SampleTable } from "../../fabric/samples.js";
import type { Engine } from "../events/engine.js";
import { Record } from "../events/record.js";
import type { Senders } from "../hosts/senders.js";
import { EventKind } from "../packet.js";
import type { Partitions } from "../partitions.js";
import { PortValue } from "../port-record.js";
import type { Ports } from "../ports.js";
import type { Observer } from "./observer.js";
import type { ProgressSetup } from "./progress.js";

export interface ProbeSetup extends ProgressSetup {
  readonly ports: readonly number[];
  readonly flows: readonly { readonly job: number; readonly tag: number; readonly host: number }[];
  readonly maxSamples: number;
}

/** A sample holds `Probe.Values` numbers for each port, then as many for each flow. */
export const enum Probe {
  Values = 5,

  QueueBytes = 0,
  WireBytes = 1,
  BusyUntilPs = 2,
  PausedPs = 3,
  PausedSincePs = 4,

  /** 0 while the flow is not under way. */
  RateBps = 0,
  WindowBytes = 1,
  RttPs = 2,
  InFlightBytes = 3,
  AckedBytes = 4,
}

/**
 * Samples chosen ports and flows at exact times. A sample is of its moment after all that happens in it. It has events
 * only in rounds that run anyway, so it never keeps a run alive.
 */
export class ProbeRecorder implements Observer {
  private readonly width: number;
  private readonly samples: Samples;
  /** The series of each partition that is ours: ports are numbered first, then flows. */
  private readonly seriesOf = new Map<number, number[]>();
  /** The state before the round, for the samples that fall in the idle time up to it. */
  private readonly standing: Float64Array;
  /** The samples that fall in the round, by time. */
  private readonly pending = new Map<number, Float64Array>();

  constructor(
    private readonly setup: ProbeSetup,
    private readonly engine: Engine,
    private readonly ports: Ports,
    private readonly senders: Senders,
    partitions: Partitions,
  ) {
    const nodes = [...setup.ports.map((port) => ports.nodeOf(port)), ...setup.flows.map((flow) => flow.host)];
    this.width = nodes.length * Probe.Values;
    this.samples = new Samples(setup.fromPs, setup.toPs, setup.intervalPs, this.width, setup.maxSamples);
    this.standing = new Float64Array(this.width);
    nodes.forEach((node, series) => {
      const partition = partitions.of[node];
      if (engine.owns(partition)) append(this.seriesOf, partition, series);
    });
  }

  beforeRound(startPs: number): void {
    const { engine } = this;
    const { intervalPs } = this.samples;
    let atPs = this.samples.nextPs;
    if (atPs > this.setup.toPs) return;
    if (atPs < startPs) {
      this.readAll(this.standing);
      atPs += Math.ceil((startPs - atPs) / intervalPs) * intervalPs;
    }
    for (; atPs < startPs + engine.lookaheadPs && atPs <= this.setup.toPs; atPs += intervalPs) {
      this.pending.set(atPs, new Float64Array(this.width));
      for (const partition of this.seriesOf.keys()) {
        engine.post(partition, atPs - engine.nowPs, EventKind.Probe, partition, Record.Words);
      }
    }
  }

  onEvent(partition: number): void {
    const sample = this.pending.get(this.engine.nowPs) as Float64Array;
    for (const series of this.seriesOf.get(partition) ?? []) this.read(series, sample);
  }

  afterRound(startPs: number, idle: boolean): void {
    if (!idle) {
      const { samples } = this;
      samples.fillUntil(startPs - 1, this.standing);
      for (const [atPs, sample] of this.pending) if (atPs === samples.nextPs) samples.append(sample);
    }
    if (this.pending.size > 0) this.pending.clear();
  }

  finish(endPs: number): SampleTable {
    this.readAll(this.standing);
    this.samples.fillUntil(endPs, this.standing);
    return this.samples.until(endPs);
  }

  private readAll(sample: Float64Array): void {
    for (const own of this.seriesOf.values()) for (const series of own) this.read(series, sample);
  }

  private read(series: number, sample: Float64Array): void {
    const { setup, ports } = this;
    const at = series * Probe.Values;
    if (series < setup.ports.length) {
      const port = setup.ports[series];
      sample[at + Probe.QueueBytes] = ports.value(port, PortValue.QueuedBytes);
      sample[at + Probe.WireBytes] = ports.value(port, PortValue.WireBytes);
      sample[at + Probe.BusyUntilPs] = ports.value(port, PortValue.BusyUntilPs);
      sample[at + Probe.PausedPs] = ports.counters.pausedPs[port];
      sample[at + Probe.PausedSincePs] = ports.counters.pausedSincePs[port];
      return;
    }
    const { job, tag } = setup.flows[series - setup.ports.length];
    const sender = this.senders.watched(job, tag);
    if (sender === undefined) {
      sample.fill(0, at, at + Probe.Values);
      return;
    }
    sample[at + Probe.RateBps] = sender.control.rateBps;
    sample[at + Probe.WindowBytes] = sender.control.windowBytes;
    sample[at + Probe.RttPs] = sender.rttPs;
    sample[at + Probe.AckedBytes] = sender.ackedBytes;
    sample[at + Probe.InFlightBytes] = Math.min(sender.inFlightBytes, sender.sentBytes - sender.ackedBytes);
  }
}
