/** Each sender has a message of its own for each receiver. It is plain data. */
export interface Exchange {
  /** Host numbers. A host may be in both lists, and then has no bytes for itself. */
  readonly senders: readonly number[];
  readonly receivers: readonly number[];
  /** `[sender * receivers.length + receiver]`, by their places in those lists. */
  readonly bytes: Float64Array;
}

export const SLOTTED_SCHEDULES = ["optimal", "virtual-destination"] as const;
export type SlottedSchedule = (typeof SLOTTED_SCHEDULES)[number];

/** No contention-free schedule has fewer slots, since `units` must cross `links` links. */
export interface Bound {
  readonly slots: number;
  readonly units: number;
  readonly links: number;
  /** Completes "The bound is set by ...", such as "what host3 sends" or "what leaves leaf2". */
  readonly cause: string;
}

/** Runs of slots in columns, by start and then by sender. In each slot of a run, its sender sends one unit. */
export interface Runs {
  readonly count: number;
  readonly startSlot: Float64Array;
  readonly slots: Float64Array;
  /** Places in the exchange's lists. */
  readonly sender: Int32Array;
  readonly receiver: Int32Array;
  /** Of the whole run. Only the last unit of a pair's last run may be short. */
  readonly bytes: Float64Array;
  /** An index into `paths`. */
  readonly path: Int32Array;
}

/** Path p leaves by `ports[first[p]]`, the sender's own, and so on up to, but not including, `ports[first[p + 1]]`. */
export interface Paths {
  readonly first: Int32Array;
  readonly ports: Int32Array;
}

/** A schedule in which no port sends twice in one slot. It is plain data. */
export interface ExchangePlan {
  readonly schedule: SlottedSchedule;
  readonly unitBytes: number;
  readonly slots: number;
  readonly bound: Bound;
  readonly runs: Runs;
  readonly paths: Paths;
}
