import type { JobCounters } from "../../fabric/counters.js";
import type { Timeline } from "../../fabric/samples.js";
import { PortValue } from "../port-record.js";
import type { Ports } from "../ports.js";
import type { Observer } from "./observer.js";

const MOST_BINS = 512;
const FEWEST_BINS = 128;
const VALUES_PER_SERIES = 2 ** 22;

/**
 * Bins begin one lookahead wide, or two in a fabric so large that reading it is costly. When they run out, neighbours merge, so
 * memory is the same however long the run.
 */
export class TimelineRecorder implements Observer {
  private readonly portCount: number;
  private readonly capacity: number;
  private readonly peakQueueBytes: Float32Array;
  private readonly pausedPs: Float32Array;
  private readonly deliveredBytes: Float64Array;
  /** As of `closedPs`: each port's queue, whether it was paused, and the running totals. */
  private readonly standingBytes: Float32Array;
  private readonly wasPaused: Uint8Array;
  private readonly totalPausedPs: Float64Array;
  private readonly totalDeliveredBytes: Float64Array;
  private binPs: number;
  private startPs = Number.NaN;
  private closedPs = 0;
  /** The bin in which something has happened since `closedPs`, or -1. */
  private openBin = -1;

  constructor(
    lookaheadPs: number,
    private readonly ports: Ports,
    private readonly jobs: readonly JobCounters[],
  ) {
    this.portCount = ports.counters.drops.length;
    const affordable = 1 << (31 - Math.clz32(VALUES_PER_SERIES / this.portCount));
    this.capacity = Math.min(MOST_BINS, Math.max(FEWEST_BINS, affordable));
    this.binPs = affordable < MOST_BINS ? 2 * lookaheadPs : lookaheadPs;
    this.peakQueueBytes = new Float32Array(this.capacity * this.portCount);
    this.pausedPs = new Float32Array(this.capacity * this.portCount);
    this.deliveredBytes = new Float64Array(this.capacity * jobs.length);
    this.standingBytes = new Float32Array(this.portCount);
    this.wasPaused = new Uint8Array(this.portCount);
    this.totalPausedPs = new Float64Array(this.portCount);
    this.totalDeliveredBytes = new Float64Array(jobs.length);
  }

  /** Whether two rounds that meet at this time are sure to share a bin. */
  isInsideBin(atPs: number): boolean {
    return (atPs - this.startPs) % this.binPs > 0;
  }

  beforeRound(startPs: number): void {
    if (this.openBin >= 0 && startPs >= this.edgePs(this.openBin + 1)) this.close(this.edgePs(this.openBin + 1));
  }

  afterRound(startPs: number, idle: boolean): void {
    if (idle || this.openBin >= 0) return;
    if (Number.isNaN(this.startPs)) this.startPs = this.closedPs = startPs;
    this.open(startPs);
  }

  finish(endPs: number): Timeline {
    if (Number.isNaN(this.startPs)) this.startPs = this.closedPs = endPs;
    if (this.openBin >= 0) this.close(Math.min(endPs, this.edgePs(this.openBin + 1)));
    if (endPs > this.closedPs) {
      this.open(endPs - 1);
      this.close(endPs);
    }
    const { startPs, binPs, portCount } = this;
    const bins = Math.min(this.capacity, Math.floor((endPs - startPs) / binPs) + 1);
    return {
      startPs,
      binPs,
      bins,
      peakQueueBytes: this.peakQueueBytes.subarray(0, bins * portCount),
      pausedPs: this.pausedPs.subarray(0, bins * portCount),
      deliveredBytes: this.deliveredBytes.subarray(0, bins * this.jobs.length),
    };
  }

  private edgePs(bin: number): number {
    return this.startPs + bin * this.binPs;
  }

  /** In the bins that were skipped on the way, nothing moved: queues and pauses stood as they were. */
  private open(atPs: number): void {
    while (atPs >= this.edgePs(this.capacity)) this.widen();
    const { portCount, peakQueueBytes, pausedPs, standingBytes, wasPaused, totalPausedPs } = this;
    this.openBin = Math.floor((atPs - this.startPs) / this.binPs);
    for (let bin = Math.floor((this.closedPs - this.startPs) / this.binPs); bin < this.openBin; bin++) {
      const spanPs = this.edgePs(bin + 1) - this.closedPs;
      for (let port = 0, at = bin * portCount; port < portCount; port++, at++) {
        peakQueueBytes[at] = Math.max(peakQueueBytes[at], standingBytes[port]);
        pausedPs[at] += wasPaused[port] * spanPs;
        totalPausedPs[port] += wasPaused[port] * spanPs;
      }
      this.closedPs += spanPs;
    }
  }

  private close(atPs: number): void {
    const { ports, portCount, openBin, peakQueueBytes, pausedPs, totalPausedPs } = this;
    const { pausedPs: endedPs, pausedSincePs } = ports.counters;
    for (let port = 0, at = openBin * portCount; port < portCount; port++, at++) {
      const peakBytes = ports.takePeakQueueBytes(port);
      if (peakBytes > peakQueueBytes[at]) peakQueueBytes[at] = peakBytes;
      this.standingBytes[port] = ports.value(port, PortValue.QueuedBytes);
      const totalPs = pausedUntilPs(atPs, endedPs[port], pausedSincePs[port]);
      if (totalPs > totalPausedPs[port]) pausedPs[at] += totalPs - totalPausedPs[port];
      totalPausedPs[port] = totalPs;
      this.wasPaused[port] = pausedSincePs[port] > 0 ? 1 : 0;
    }
    this.jobs.forEach(({ deliveredBytes }, job) => {
      this.deliveredBytes[openBin * this.jobs.length + job] += deliveredBytes - this.totalDeliveredBytes[job];
      this.totalDeliveredBytes[job] = deliveredBytes;
    });
    this.closedPs = atPs;
    this.openBin = -1;
  }

  private widen(): void {
    this.binPs *= 2;
    mergePairs(this.peakQueueBytes, this.portCount, true);
    mergePairs(this.pausedPs, this.portCount, false);
    mergePairs(this.deliveredBytes, this.jobs.length, false);
  }
}

/** A port's time in pause up to `atPs`, from its two `PortCounters`. */
export function pausedUntilPs(atPs: number, pausedPs: number, pausedSincePs: number): number {
  return pausedSincePs > 0 ? pausedPs + Math.max(0, atPs + 1 - pausedSincePs) : pausedPs;
}

function mergePairs(values: Float32Array | Float64Array, width: number, byLargest: boolean): void {
  const half = values.length / 2;
  for (let row = 0; row < half; row += width) {
    for (let to = row, from = 2 * row; to < row + width; to++, from++) {
      values[to] = byLargest ? Math.max(values[from], values[from + width]) : values[from] + values[from + width];
    }
  }
  values.fill(0, half);
}
