import { edgeOf } from "../even-split.js";

/** A send goes on at once, unless its channel holds it; a receive waits. Both are of the bytes from `from` up to `to` of the channel's buffer. */
export interface Step {
  /** A position in the group. */
  readonly peer: number;
  readonly from: number;
  readonly to: number;
  /** `add` receives and reduces; `take` receives and overwrites. */
  readonly action: "send" | "add" | "take";
  /** Below `TRACKS`. Each track has its own connections. */
  readonly track: number;
}

export const TRACKS = 2;

/** A rank's steps in one channel. Between two ranks, the sends and receives of a track pair up in order. */
export interface ChannelSchedule {
  readonly steps: Iterator<Step, void>;
  /** Its sends wait while this many, and two round trips' worth, are unacknowledged. */
  readonly window?: number;
  /** It sends no peer more than one message. */
  readonly oncePerPeer?: boolean;
  /** A send of more than `EAGER_BYTES` waits until all are acknowledged. */
  readonly blocking?: boolean;
}

/** As in MPI, a blocking send of a small message returns at once. */
export const EAGER_BYTES = 16_384;

/** One rank's part in one channel of a collective. */
export interface Part {
  /** Positions in the group, in the order of this channel's ring. */
  readonly ring: readonly number[];
  /** The rank's position in the group, and its place in `ring`. */
  readonly position: number;
  readonly place: number;
  /** The place of the root in `ring`. */
  readonly rootPlace: number;
  /** The positions on each server, or else on each leaf. */
  readonly nodes: readonly (readonly number[])[];
  readonly bytes: number;
}

export const step = (action: Step["action"], peer: number, from: number, to: number, track = 0): Step => ({
  peer,
  from,
  to,
  action,
  track,
});

/** A step for share `index` of `count`, of the `bytes` from `start`. */
export function share(action: Step["action"], peer: number, bytes: number, count: number, index: number, start = 0) {
  return step(action, peer, start + edgeOf(bytes, count, index), start + edgeOf(bytes, count, index + 1));
}

const LEAST_SEGMENT_BYTES = 16_384;

/** With 256 segments for each stage, filling a pipeline takes 0.4% of its time. */
export function segmentsOf(bytes: number, stages: number): number {
  return Math.max(1, Math.min(256 * stages, Math.floor(bytes / LEAST_SEGMENT_BYTES)));
}
