import { doublesOver } from "./arena.js";

/** Goes in front of records that wait outside the ring, or are for another engine. */
export const enum Envelope {
  /** In doubles, with the records. */
  Length = 0,
  Partition = 1,
  /** A double, at words 2 and 3. */
  RoundStartPs = 1,
  Words = 4,
}

/** What one round sent to other engines: envelopes end to end, each with records for one partition and round. */
export interface Records {
  readonly words: Int32Array;
  /** The first round that any is for, or Infinity. */
  readonly firstRoundPs: number;
}

export class Outbox {
  private i32 = new Int32Array(1024);
  private f64 = doublesOver(this.i32);
  private used = 0;
  private firstRoundPs = Number.POSITIVE_INFINITY;

  /** Copies the records that lie from word `start` up to `end` of `memory`. */
  add(partition: number, roundStartPs: number, memory: Float64Array, start: number, end: number): void {
    const at = this.used;
    this.used += Envelope.Words + end - start;
    if (this.used > this.i32.length) {
      const larger = new Int32Array(2 * this.used);
      larger.set(this.i32);
      this.i32 = larger;
      this.f64 = doublesOver(larger);
    }
    const { i32, f64 } = this;
    i32[at + Envelope.Length] = (this.used - at) >> 1;
    i32[at + Envelope.Partition] = partition;
    f64[(at >> 1) + Envelope.RoundStartPs] = roundStartPs;
    for (let from = start >> 1, to = (at + Envelope.Words) >> 1; from < end >> 1; from++, to++) f64[to] = memory[from];
    if (roundStartPs < this.firstRoundPs) this.firstRoundPs = roundStartPs;
  }

  /** The words are valid until the next `add`. */
  take(): Records {
    const records = { words: this.i32.subarray(0, this.used), firstRoundPs: this.firstRoundPs };
    this.used = 0;
    this.firstRoundPs = Number.POSITIVE_INFINITY;
    return records;
  }
}
