import type { Engine } from "./events/engine.js";
import { EventKind, Flag, LossNotice, Packet } from "./packet.js";
import type { Partitions } from "./partitions.js";

/**
 * Tells senders of the packets that links lose. On a lossless fabric, pauses and credits can hold a packet for longer than
 * any timeout, so `timeout: auto` runs only for a connection that has lost one. A notice starts that timeout, and nothing else.
 */
export class LossNotices {
  /** For a packet that belongs to no connection. */
  onDatagram: ((packet: number) => void) | undefined = undefined;

  constructor(
    private readonly engine: Engine,
    private readonly partitions: Partitions,
  ) {}

  send(packet: number): void {
    const { engine } = this;
    const { i32, f64 } = engine.arena;
    const flags = i32[packet + Packet.Flags];
    if ((flags & Flag.Datagram) !== 0) this.onDatagram?.(packet);
    if ((flags & (Flag.Datagram | Flag.Cnp)) !== 0) return;
    const host = i32[packet + ((flags & Flag.NotData) === 0 ? Packet.Src : Packet.Dst)];
    const connection = i32[packet + Packet.Connection];
    const sentPs = f64[(packet >> 1) + Packet.SentPs];
    // The sender's partition may lead, and have run the next round already.
    const notice = engine.post(
      this.partitions.of[host],
      2 * engine.lookaheadPs,
      EventKind.Loss,
      host,
      LossNotice.Words,
    );
    engine.arena.i32[notice + LossNotice.Connection] = connection;
    engine.arena.f64[(notice >> 1) + LossNotice.SentPs] = sentPs;
  }
}
