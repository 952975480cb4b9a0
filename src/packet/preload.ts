import type { Wiring } from "../topology/wiring.js";
import { type Arena, Chain } from "./events/arena.js";
import type { Partitions } from "./partitions.js";
import { Lane, Port } from "./port-record.js";
import type { Ports } from "./ports.js";

/** Fewer ports than this stay in cache from one round to the next. */
const PORTS_IN_CACHE = 2048;

/**
 * Reads a partition's ports and both ends of their queues before its turn, only to bring them into cache. Made
 * together, these loads overlap; made by the events, each would wait for memory in turn.
 */
export class Preloader {
  /** Partition p's ports are listed in `portWords` from `first[p]` up to `first[p + 1]`. */
  private readonly first: Int32Array;
  private readonly portWords: Int32Array;

  constructor(
    private readonly arena: Arena,
    private readonly ports: Ports,
    wiring: Wiring,
    partitions: Partitions,
  ) {
    this.first = new Int32Array(partitions.count + 1);
    this.portWords = new Int32Array(wiring.portCount);
    if (wiring.portCount < PORTS_IN_CACHE) return;
    for (const node of wiring.nodeOf) this.first[partitions.of[node] + 1]++;
    for (let p = 0; p < partitions.count; p++) this.first[p + 1] += this.first[p];
    const next = this.first.slice();
    for (let port = 0; port < wiring.portCount; port++) {
      this.portWords[next[partitions.of[wiring.nodeOf[port]]]++] = ports.wordsOf(port);
    }
  }

  /** Returns a meaningless number that depends on every load, so that none is optimised away. */
  readonly preload = (partition: number, events: number): number => {
    const end = this.first[partition + 1];
    let sum = 0;
    if (2 * events < end - this.first[partition]) return sum;
    const { i32 } = this.ports;
    const memory = this.arena.i32;
    for (let i = this.first[partition]; i < end; i++) {
      const at = this.portWords[i];
      const chain = at + Port.Queues + Lane.Words + Lane.Chain;
      const packet = i32[chain + Chain.First];
      sum ^= i32[at] ^ memory[packet] ^ memory[packet + 16] ^ memory[packet + 32] ^ memory[i32[chain + Chain.End]];
    }
    return sum;
  };
}
