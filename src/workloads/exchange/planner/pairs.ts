import { InputError } from "../../../base/settings/errors.js";
import { formatCount } from "../../../base/settings/units.js";
import type { Exchange } from "./exchange.js";

export const PLAN_LIMITS = {
  /** Pairs with bytes. */
  pairs: 1_048_576,
  runs: 8_000_000,
  /** Of all paths together. */
  pathPorts: 40_000_000,
} as const;

/** The pairs that have bytes, in columns, by sender and then by receiver. */
export class Pairs {
  readonly count: number;
  /** Places in the exchange's lists. */
  readonly sender: Int32Array;
  readonly receiver: Int32Array;
  readonly units: Float64Array;

  constructor(
    readonly exchange: Exchange,
    readonly unitBytes: number,
  ) {
    this.count = exchange.bytes.reduce((count, bytes) => (bytes > 0 ? count + 1 : count), 0);
    if (this.count > PLAN_LIMITS.pairs) {
      const [count, limit] = [this.count, PLAN_LIMITS.pairs].map(formatCount);
      throw new InputError(`The exchange has ${count} pairs with bytes; the limit for a plan is ${limit}.`);
    }
    this.sender = new Int32Array(this.count);
    this.receiver = new Int32Array(this.count);
    this.units = new Float64Array(this.count);
    const columns = exchange.receivers.length;
    let pair = 0;
    exchange.bytes.forEach((bytes, cell) => {
      if (!(bytes > 0)) return;
      this.sender[pair] = Math.floor(cell / columns);
      this.receiver[pair] = cell % columns;
      this.units[pair++] = Math.ceil(bytes / unitBytes);
    });
  }

  src(pair: number): number {
    return this.exchange.senders[this.sender[pair]];
  }

  dst(pair: number): number {
    return this.exchange.receivers[this.receiver[pair]];
  }

  bytes(pair: number): number {
    return this.exchange.bytes[this.sender[pair] * this.exchange.receivers.length + this.receiver[pair]];
  }
}

/** Slots and units are counted in doubles, which hold whole numbers up to 2^53. */
export function exactCount(count: number): number {
  if (count <= Number.MAX_SAFE_INTEGER) return count;
  throw new InputError("The exchange has too many units to count exactly. Use a larger unit or smaller messages.");
}
