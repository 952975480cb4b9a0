/** A port's doubles. With one lane a port fills two cache lines, and sending on an idle one needs only the first. */
export const enum PortValue {
  BusyUntilPs = 0,
  /** 0 unless it is constant, and a whole number of time steps. */
  PsPerByte = 1,
  LatencyPs = 2,
  PayloadBytes = 3,
  WireBytes = 4,
  QueuedBytes = 8,
  PeakQueueBytes = 9,
}

/** A port's words. Sets of queues are bit masks. */
export const enum Port {
  Peer = 10,
  /** `partition << 4 | kind of event`, for a packet that reaches the peer. */
  PeerArrival = 11,
  Node = 12,
  Waiting = 13,
  Paused = 14,
  WakePending = 15,
  /** The lanes that this port has told its peer to stop. */
  PauseSent = 20,
  LastLane = 21,
  /** Queue q begins `q * Lane.Words` after this. The control queue has only a chain, at words 22 and 23. */
  Queues = 16,
}

/** For each lane: three doubles, then its chain. */
export const enum Lane {
  /** Bytes that wait to leave by this port. */
  OutBytes = 0,
  /** Bytes in the switch that came in by this port, in its shared buffer and in headroom. */
  InBytes = 1,
  HeadroomBytes = 2,
  Chain = 6,
  Words = 8,
}
