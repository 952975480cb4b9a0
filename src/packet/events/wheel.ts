import { Head } from "./record.js";

export const enum Entry {
  Head = 0,
  Target = 1,
  Record = 2,
  Child = 3,
  Sibling = 4,
  Words = 5,
}

const SLOT_BITS = 10;

/**
 * Orders the events of one partition in one round: a timing wheel with a bitmap of occupied slots. Most slots hold
 * one event; each is a pairing heap, so that thousands of simultaneous events still cost O(log n) each.
 *
 * The order is time, kind, target, then order of insertion. With `shuffleTies` the targets are shuffled afresh in every
 * round, so that no port always wins.
 */
export class Wheel {
  entries = new Int32Array(16384 * Entry.Words);
  private used: number = Entry.Words;
  private readonly slots = new Int32Array(1 << SLOT_BITS);
  private readonly occupied = new Int32Array(32);
  private occupiedWords = 0;
  private readonly slotShift: number;
  private readonly scramble: number;
  private salt = 0;

  constructor(lookaheadPs: number, shuffleTies: boolean) {
    this.scramble = shuffleTies ? 0x9e3779b1 | 0 : 1;
    this.slotShift = Head.OffsetShift + Math.max(0, 32 - Math.clz32(lookaheadPs) - SLOT_BITS);
  }

  /** Events pushed since the last `reset`. */
  get pushed(): number {
    return (this.used / Entry.Words - 1) | 0;
  }

  /** Call when empty. */
  reset(salt: number): void {
    this.used = Entry.Words;
    this.salt = this.scramble === 1 ? 0 : salt;
  }

  readonly push = (head: number, target: number, record: number): void => {
    const entry = this.used;
    this.used = entry + Entry.Words;
    if (entry === this.entries.length) this.grow();
    const { entries, slots } = this;
    entries[entry + Entry.Child] = 0;
    entries[entry + Entry.Record] = record;
    entries[entry + Entry.Target] = target;
    entries[entry + Entry.Head] = head;
    const slot = head >> this.slotShift;
    const root = slots[slot];
    if (root === 0) {
      slots[slot] = entry;
      this.occupied[slot >> 5] |= 1 << slot;
      this.occupiedWords |= 1 << (slot >> 5);
    } else slots[slot] = this.meld(root, entry);
  };

  /** The earliest entry, or 0 when none is left. */
  readonly pop = (): number => {
    const words = this.occupiedWords;
    if (words === 0) return 0;
    const word = 31 - Math.clz32(words & (0 - words));
    const bits = this.occupied[word];
    const slot = (word << 5) | (31 - Math.clz32(bits & (0 - bits)));
    const root = this.slots[slot];
    const child = this.entries[root + Entry.Child];
    if (child === 0) {
      const rest = bits & (bits - 1);
      this.slots[slot] = 0;
      this.occupied[word] = rest;
      // clz32(rest) >> 5 is 1 only for 0: a branch here would be mispredicted half the time.
      this.occupiedWords = words & (words - (Math.clz32(rest) >> 5));
    } else this.slots[slot] = this.meldSiblings(child);
    return root;
  };

  private readonly meld = (a: number, b: number): number => {
    const { entries, salt } = this;
    const whenA = entries[a + Entry.Head] >> Head.KindShift;
    const whenB = entries[b + Entry.Head] >> Head.KindShift;
    const turnA = Math.imul(entries[a + Entry.Target] ^ salt, this.scramble);
    const turnB = Math.imul(entries[b + Entry.Target] ^ salt, this.scramble);
    // Each key breaks the ties of the one before. Branches here would be mispredicted half the time.
    const byTurn = (turnA >> 1) - (turnB >> 1) + (((turnA & 1) - (turnB & 1) + ((a - b) >> 31)) >> 31);
    const aFirst = (whenA - whenB + (byTurn >> 31)) >> 31;
    const parent = b ^ ((a ^ b) & aFirst);
    const child = a ^ b ^ parent;
    entries[child + Entry.Sibling] = entries[parent + Entry.Child];
    entries[parent + Entry.Child] = child;
    return parent;
  };

  private readonly meldSiblings = (first: number): number => {
    const { entries } = this;
    let pairs = 0;
    let next = first;
    while (next !== 0) {
      let pair = next;
      const second = entries[pair + Entry.Sibling];
      next = second === 0 ? 0 : entries[second + Entry.Sibling];
      if (second !== 0) pair = this.meld(pair, second);
      entries[pair + Entry.Sibling] = pairs;
      pairs = pair;
    }
    let root = pairs;
    for (let pair = entries[root + Entry.Sibling]; pair !== 0; pair = next) {
      next = entries[pair + Entry.Sibling];
      root = this.meld(root, pair);
    }
    return root;
  };

  private grow(): void {
    const larger = new Int32Array(2 * this.entries.length);
    larger.set(this.entries);
    this.entries = larger;
  }
}
