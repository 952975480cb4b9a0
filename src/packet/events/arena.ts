import { InputError } from "../../base/settings/errors.js";
import { Head } from "./record.js";

/** A chain is two words that its owner keeps: the first record and the end of the last. Both are 0 when empty. */
export const enum Chain {
  First = 0,
  End = 1,
  Words = 2,
}

const MAX_INITIAL_WORDS = 2 ** 27;
const MAX_WORDS = 2 ** 31;

/** A large block from glibc begins 16 bytes into a page, so skipping 48 more puts it on a cache line. */
export function alignedWords(words: number): Int32Array {
  return new Int32Array(new ArrayBuffer(48 + 4 * words), 48);
}

export function doublesOver(words: Int32Array): Float64Array {
  return new Float64Array(words.buffer, words.byteOffset);
}

/**
 * The memory of all events and packets. Records lie end to end in first-in, first-out chains of small chunks, so that
 * inboxes and queues are read in address order. A full chunk ends with a zero word and the address of the next.
 *
 * `append` may replace `i32` and `f64`: read them again afterwards.
 */
export class Arena {
  i32: Int32Array;
  f64: Float64Array;
  private readonly chunkWords: number;
  private readonly chunkMask: number;
  private freeChunk = 0;
  private unusedChunk: number;

  constructor(longestRecordWords: number, expectedRecords: number) {
    this.chunkWords = 2 << (31 - Math.clz32(16 * longestRecordWords));
    this.chunkMask = this.chunkWords - 1;
    // Address 0 means "none", so the first chunk is never handed out.
    this.unusedChunk = this.chunkWords;
    // Pages cost memory only once they are touched, and V8 compiles faster code for an array that is never replaced.
    const chunks = Math.min(Math.ceil(expectedRecords / 8) + 1024, MAX_INITIAL_WORDS / this.chunkWords);
    this.i32 = alignedWords(chunks * this.chunkWords);
    this.f64 = doublesOver(this.i32);
  }

  /** Makes room for a record at the end of the chain at `chains[chain]` and returns its address. */
  readonly append = (chains: Int32Array, chain: number, words: number): number => {
    let end = chains[chain + Chain.End];
    if (end === 0 || (end & this.chunkMask) + words >= this.chunkMask) end = this.extend(chains, chain, end);
    chains[chain + Chain.End] = end + words;
    return end;
  };

  /** Puts a copy of a record at the end of a chain, and returns its address. */
  readonly appendCopy = (chains: Int32Array, chain: number, record: number): number => {
    const words = this.wordsOf(record);
    const copy = this.append(chains, chain, words);
    this.f64[copy >> 1] = this.f64[record >> 1];
    this.copyBody(record, copy, words);
    return copy;
  };

  /** Removes the first record, and tells whether any is left. */
  readonly shift = (chains: Int32Array, chain: number): boolean => {
    const first = chains[chain + Chain.First];
    const next = first + this.wordsOf(first);
    if (next === chains[chain + Chain.End]) {
      chains[chain + Chain.First] = 0;
      chains[chain + Chain.End] = 0;
      this.release(first);
      return false;
    }
    if (this.i32[next] !== 0) chains[chain + Chain.First] = next;
    else {
      chains[chain + Chain.First] = this.i32[next + 1];
      this.release(first);
    }
    return true;
  };

  /** Empties a chain without visiting its records. */
  readonly clear = (chains: Int32Array, chain: number): void => {
    const { i32 } = this;
    const last = chains[chain + Chain.End] & ~this.chunkMask;
    let chunk = chains[chain + Chain.First] & ~this.chunkMask;
    while (chunk !== last) {
      const next = i32[chunk + this.chunkMask];
      this.release(chunk);
      chunk = next;
    }
    if (last !== 0) this.release(last);
    chains[chain + Chain.First] = 0;
    chains[chain + Chain.End] = 0;
  };

  /** Reads a word from each cache line of a chain. These loads overlap, where following its records would not. */
  readonly preload = (chains: Int32Array, chain: number): number => {
    const { i32, chunkMask } = this;
    const end = chains[chain + Chain.End];
    let sum = 0;
    for (let chunk = chains[chain + Chain.First]; ; ) {
      const isLast = (chunk | chunkMask) === (end | chunkMask);
      const next = isLast ? 0 : i32[chunk | chunkMask];
      const stop = isLast ? end : chunk + chunkMask;
      for (let word = chunk; word < stop; word += 16) sum ^= i32[word];
      if (isLast) return sum;
      chunk = next;
    }
  };

  wordsOf(record: number): number {
    return (this.i32[record] & Head.LengthMask) << 1;
  }

  /** Copies all but the engine's two words. */
  readonly copyBody = (from: number, to: number, words: number): void => {
    const { f64 } = this;
    const shift = (to - from) >> 1;
    const end = (from + words) >> 1;
    for (let i = (from >> 1) + 1; i < end; i++) f64[i + shift] = f64[i];
  };

  private readonly extend = (chains: Int32Array, chain: number, end: number): number => {
    let chunk = this.freeChunk;
    if (chunk !== 0) this.freeChunk = this.i32[chunk];
    else {
      chunk = this.unusedChunk;
      this.unusedChunk += this.chunkWords;
      if (this.unusedChunk >= this.i32.length) this.grow();
    }
    if (end === 0) chains[chain + Chain.First] = chunk;
    else {
      this.i32[end] = 0;
      this.i32[end + 1] = chunk;
      this.i32[end | this.chunkMask] = chunk;
    }
    return chunk;
  };

  private release(address: number): void {
    const chunk = address & ~this.chunkMask;
    this.i32[chunk] = this.freeChunk;
    this.freeChunk = chunk;
  }

  private grow(): void {
    if (this.i32.length >= MAX_WORDS) {
      throw new InputError("More than 8 GiB of packets are queued. Use smaller buffers, or congestion control.");
    }
    const larger = alignedWords(Math.min(MAX_WORDS, 4 * this.i32.length));
    larger.set(this.i32);
    this.i32 = larger;
    this.f64 = doublesOver(larger);
  }
}
