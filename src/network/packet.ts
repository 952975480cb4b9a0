/** Event kinds, in the order in which simultaneous ones run. */
export const enum EventKind {
  Pause = 0,
  SwitchArrival = 1,
  HostArrival = 2,
  SwitchPortFree = 3,
  HostPortFree = 4,
  Pacing = 5,
  Timeout = 6,
  ProgramTimer = 7,
  Probe = 8,
}

/**
 * The words of a packet's record. Its congestion control's header follows, as doubles. A message's last packet ends
 * with one more double, the message's tag.
 */
export const enum Packet {
  /** The port by which it came in. */
  Port = 1,
  /** `payload bytes << 16 | wire bytes` */
  Sizes = 2,
  Flags = 3,
  /** `source port + 65536 * destination port` */
  Ports = 4,
  Src = 5,
  /** Packet sequence number. An ACK or NACK carries the next one expected. */
  Psn = 6,
  Dst = 7,
  /** The next hops, as far as they were worked out in advance: see `Router`. */
  Route = 8,
  /** Counted by the sending host. */
  Connection = 9,
  /** A double, at words 10 and 11: when the data packet's first bit left its sender. */
  SentPs = 5,
  Words = 12,
}

export const enum Size {
  WireMask = 0xffff,
  PayloadShift = 16,
}

export const enum Flag {
  QueueMask = 15,
  Ack = 1 << 4,
  Nack = 1 << 5,
  Cnp = 1 << 6,
  NotData = Ack | Nack | Cnp,
  /** ECN congestion experienced; on an ACK, its echo. */
  Marked = 1 << 7,
  Last = 1 << 8,
  JobShift = 12,
}

/** Queue 0 of a port is served first, never paused and outside the buffer's accounts. Lanes have queues from 1. */
export const enum Queue {
  Control = 0,
}

export const enum PauseFrame {
  Queue = 2,
  Paused = 3,
  Words = 4,
}

export const enum TimeoutTimer {
  Connection = 2,
  Words = 4,
}

export const enum ProgramTimer {
  Job = 2,
  Tag = 3,
  Words = 4,
}
