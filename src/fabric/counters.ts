/** Counts for one job. Being whole numbers, they add up alike in any order. A name that begins with `peak` is a maximum. */
export interface JobCounters {
  /** First transmissions of data packets. */
  data: number;
  resent: number;
  timeouts: number;
  notifications: number;
  /** Payload that receivers took, and payload that they threw away as out of order or repeated. */
  deliveredBytes: number;
  discardedBytes: number;
  /** Dropped or trimmed. */
  droppedBytes: number;
  /** With selective repeat: packets that arrived ahead of a missing one, and by how many numbers at most. */
  reordered: number;
  peakReorderDepth: number;
  /** The most transmissions that one sender had to remember, and the largest state of one balancer. */
  peakTracked: number;
  peakBalancerBytes: number;
  /** The program's timers that have yet to fire, and its messages that have yet to be acknowledged. */
  pendingTimers: number;
  openMessages: number;
}

export function emptyJobCounters(): JobCounters {
  return {
    data: 0,
    resent: 0,
    timeouts: 0,
    notifications: 0,
    deliveredBytes: 0,
    discardedBytes: 0,
    droppedBytes: 0,
    reordered: 0,
    peakReorderDepth: 0,
    peakTracked: 0,
    peakBalancerBytes: 0,
    pendingTimers: 0,
    openMessages: 0,
  };
}

/** A column per statistic, a row per port. Each row is about what the port sends, or fails to. */
export interface PortCounters {
  readonly payloadBytes: Float64Array;
  readonly wireBytes: Float64Array;
  /** The wire bytes that it sent while a fault slowed it, and the time that they took. */
  readonly slowedBytes: Float64Array;
  readonly slowedPs: Float64Array;
  readonly peakQueueBytes: Float64Array;
  /** What still waited, and the payload in it, when the run ended. */
  readonly queuedBytes: Float64Array;
  readonly queuedPayloadBytes: Float64Array;
  /** Time with any lane paused, not counting a pause that has yet to end. */
  readonly pausedPs: Float64Array;
  /** When the pause in force began, plus 1; 0 when there is none. */
  readonly pausedSincePs: Float64Array;
  /** Pause frames received, or times that a lane ran out of credit. */
  readonly pauses: Float64Array;
  /** When its first pause began and its last one ended, plus 1; 0 for never. */
  readonly firstPausedPs: Float64Array;
  readonly lastResumedPs: Float64Array;
  /** Pauses that this port's queue set off while the port was not itself paused. */
  readonly pausesCaused: Float64Array;
  /** When the first of those was, plus 1; 0 for never. */
  readonly firstCausedPs: Float64Array;
  readonly marks: Float64Array;
  readonly drops: Float64Array;
  /** The drops that were errors on the link. */
  readonly linkDrops: Float64Array;
  /** The drops because the link was down, or because the switch at its far end had no route. */
  readonly outageDrops: Float64Array;
  readonly trims: Float64Array;
  /** Credits that had not come back when the run ended. */
  readonly owedCredits: Float64Array;
}

export function emptyPortCounters(ports: number): PortCounters {
  const column = () => new Float64Array(ports);
  return {
    payloadBytes: column(),
    wireBytes: column(),
    slowedBytes: column(),
    slowedPs: column(),
    peakQueueBytes: column(),
    queuedBytes: column(),
    queuedPayloadBytes: column(),
    pausedPs: column(),
    pausedSincePs: column(),
    pauses: column(),
    firstPausedPs: column(),
    lastResumedPs: column(),
    pausesCaused: column(),
    firstCausedPs: column(),
    marks: column(),
    drops: column(),
    linkDrops: column(),
    outageDrops: column(),
    trims: column(),
    owedCredits: column(),
  };
}
