import type { Header } from "../transport/port-control.js";
import type { Arena } from "./events/arena.js";
import { Flag, headerWord, Packet } from "./packet.js";

/** A view of the congestion control's numbers in one packet after another. */
export class HeaderView implements Header {
  private first = 0;
  length = 0;

  constructor(private readonly arena: Arena) {}

  moveTo(packet: number): void {
    const flags = this.arena.i32[packet + Packet.Flags];
    const start = headerWord(flags);
    this.first = (packet + start) >> 1;
    this.length = ((this.arena.wordsOf(packet) - start) >> 1) - ((flags & Flag.Last) === 0 ? 0 : 1);
  }

  /** For a packet that carries no numbers. */
  clear(): void {
    this.length = 0;
  }

  get(index: number): number {
    if (index >>> 0 >= this.length) this.refuse(index);
    return this.arena.f64[this.first + index];
  }

  set(index: number, value: number): void {
    if (index >>> 0 >= this.length) this.refuse(index);
    this.arena.f64[this.first + index] = value;
  }

  private refuse(index: number): never {
    throw new RangeError(`There is no number ${index} in a header of ${this.length} (see headerNumbers and notify)`);
  }
}
