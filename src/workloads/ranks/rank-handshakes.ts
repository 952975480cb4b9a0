import type { Handshake } from "./schedule.js";

/** One rank's part in the schedule's handshakes. A receive that begins tells its sender by a signal. */
export class RankHandshakes {
  /** As in `RankLog`. */
  readonly causes = new Map<number, number>();
  /** Places in `all`. */
  private readonly byRow = new Map<number, number>();
  /** By the row of a send: its signals less its acknowledgements. The receiver may be iterations ahead. */
  private readonly lead = new Map<number, number>();

  constructor(readonly all: readonly Handshake[]) {}

  add(row: number, index: number): void {
    this.byRow.set(row, index);
  }

  entryOf(index: number, iteration: number): number {
    return iteration * this.all.length + index;
  }

  /** Returns the handshake to signal, if the receive has one. */
  onReceiveBegun(row: number, iteration: number, cause: number): number | undefined {
    const index = this.byRow.get(row);
    if (index !== undefined) this.causes.set(this.entryOf(index, iteration), cause);
    return index;
  }

  /** These two return whether the send ends. */
  onAcknowledged(row: number): boolean {
    return !this.byRow.has(row) || this.move(row, -1) >= 0;
  }

  onSignal(row: number): boolean {
    return this.move(row, 1) === 0;
  }

  private move(row: number, step: number): number {
    const lead = (this.lead.get(row) ?? 0) + step;
    this.lead.set(row, lead);
    return lead;
  }
}
