import type { WindowRule } from "./windows.js";

/** The workers that sum one buffer together, and their server. */
export interface Tenant {
  readonly job: number;
  /** Which of the job's groups it is. */
  readonly communicator: number;
  readonly group: number;
  readonly server: number;
  /** Without a server that is also a member of the group. That one adds its own part itself. */
  readonly workers: readonly number[];
  readonly serverTakesPart: boolean;
  readonly lane: number;
  readonly startPs: number;
  readonly fragmentBytes: number;
  /** The most fragments that are open at once, and the slots of its region. */
  readonly regionSlots: number;
  /** Traffic saved for each slot. The highest are chosen as INA jobs. */
  readonly benefit: number;
  readonly baseRttPs: number;
  /** What its job's transport allows each worker: the rate on the wire, and the fragments in flight. Either may be Infinity. */
  readonly limitBps: number;
  readonly mostOpen: number;
  /** Whether switches mark its fragments at all. */
  readonly isMarked: boolean;
  /** By worker: how long stragglers may keep it waiting, by their late start and by an iteration's compute. */
  readonly lags: readonly { readonly startPs: number; readonly computePs: number }[];
  /** The switches that sum for it, and the places in `workers` of those behind each. */
  readonly switches: ReadonlyMap<number, readonly number[]>;
}

/** What tells the schemes apart. */
export interface Scheme {
  /** Which tenants are INA jobs. */
  readonly chosen: "none" | "all" | "best";
  /**
   * Fragments hash into one pool, where the first packet claims a slot; or a switch reserves a slot as the grant passes,
   * for an INA job in its own region or anywhere that is free.
   */
  readonly mapping: "hashed" | "region" | "anywhere";
  /** Whether PS jobs use idle slots, and whether their owners may take them back. */
  readonly borrowing: boolean;
  readonly eviction: boolean;
  readonly guardSlots: number;
  /** Whether a region is lent whole while its owner computes. */
  readonly lendIdle: boolean;
  /** The queue above which a packet is marked. */
  markAboveBytes(isIna: boolean): number;
  createWindow(tenant: Tenant): WindowRule;
}

export interface AggregationSetup {
  readonly scheme: Scheme;
  readonly tenants: readonly Tenant[];
  /** In each switch. */
  readonly slots: number;
  /** The switches that any tenant uses, in rising order. */
  readonly switches: readonly number[];
  readonly headerBytes: number;
  readonly resendPs: number;
  /** A tenant resends nothing until a link has lost one of its packets. */
  readonly resendAwaitsLoss: boolean;
  /** By job: how many `leave` calls end it. */
  readonly ranks: readonly number[];
}

/** Two, so that a window can double in a round. */
export const GRANTS_PER_RESULT = 2;

/** The fragment for which windows and their steps are given. They are scaled for others. */
export const ATP_FRAGMENT_BYTES = 248;

/** Sums for each tenant. */
export const enum Count {
  Fragments,
  /** Packets whose sums the server took. With no help from switches there is one for each worker and fragment. */
  Contributions,
  /** Fragments of the iterations in which it was an INA job. */
  InaFragments,
  /** Results that a worker compared with the exact sum. */
  Checked,
  ResultBytes,
  Collisions,
  /** Its partial sums that an owner pushed out. */
  Evictions,
  /** Grants of an INA job that found no slot. */
  Misses,
  Borrowed,
  /** The window at each completed fragment, rounded down. */
  WindowSum,
  Fields,
}

/** Sums for each switch. */
export const enum Use {
  SlotPs,
  PeakSlots,
  /** Sums that were completed in it. */
  Sums,
  /** Slots that no result freed: they were cleared after a long idle time, or when their job ended. */
  Reclaimed,
  /** When the run ended. */
  Occupied,
  Fields,
}
