import { Samples, type SampleTable } from "../../fabric/samples.js";
import type { Senders } from "../hosts/senders.js";
import type { Observer } from "./observer.js";

export interface ProgressSetup {
  readonly flows: readonly { readonly job: number; readonly tag: number }[];
  readonly fromPs: number;
  readonly toPs: number;
  /** The first interval. */
  readonly intervalPs: number;
}

const MOST_SAMPLES = 16_384;
const FEWEST_SAMPLES = 1024;
const MOST_VALUES = 2 ** 20;

/** Samples each flow's acknowledged packets between rounds, which takes no events. A flow not under way has 0. */
export class ProgressRecorder implements Observer {
  private readonly samples: Samples;
  private readonly standing: Float64Array;
  private started = false;

  constructor(
    private readonly setup: ProgressSetup,
    private readonly senders: Senders,
    lookaheadPs: number,
  ) {
    const width = setup.flows.length;
    const onGrid = (timePs: number) => Math.ceil(timePs / lookaheadPs) * lookaheadPs;
    const capacity = Math.max(FEWEST_SAMPLES, Math.min(MOST_SAMPLES, Math.floor(MOST_VALUES / width)));
    this.samples = new Samples(onGrid(setup.fromPs), setup.toPs, onGrid(setup.intervalPs), width, capacity);
    this.standing = new Float64Array(width);
  }

  beforeRound(startPs: number): void {
    if (this.samples.nextPs <= Math.min(startPs, this.setup.toPs)) this.read();
  }

  afterRound(startPs: number, idle: boolean): void {
    if (idle) return;
    if (!this.started) this.samples.fromPs = Math.max(this.samples.fromPs, startPs);
    this.started = true;
    this.samples.fillUntil(startPs, this.standing);
  }

  finish(endPs: number): SampleTable {
    this.read();
    this.samples.fillUntil(endPs, this.standing);
    return this.samples.until(endPs);
  }

  private read(): void {
    this.setup.flows.forEach(({ job, tag }, flow) => {
      this.standing[flow] = this.senders.watched(job, tag)?.ackedPackets ?? 0;
    });
  }
}
