/** A bit for each slot. Searches are of the slots from `from` up to, but not including, `to`, and give -1 for none. */
export class SlotSet {
  private readonly words: Int32Array;

  constructor(slots: number) {
    this.words = new Int32Array((slots + 31) >> 5);
  }

  add(slot: number): void {
    this.words[slot >> 5] |= 1 << slot;
  }

  delete(slot: number): void {
    this.words[slot >> 5] &= ~(1 << slot);
  }

  has(slot: number): boolean {
    return (this.words[slot >> 5] & (1 << slot)) !== 0;
  }

  firstAbsent(from: number, to: number): number {
    for (let word = from >> 5, mask = -1 << from; word << 5 < to; word++, mask = -1) {
      const bits = ~this.words[word] & mask;
      if (bits === 0) continue;
      const slot = (word << 5) | (31 - Math.clz32(bits & (0 - bits)));
      return slot < to ? slot : -1;
    }
    return -1;
  }

  last(from: number, to: number, isPresent: boolean): number {
    const flip = isPresent ? 0 : -1;
    for (let word = (to - 1) >> 5, mask = (-1 >>> (0 - to)) | 0; from < to && word >= from >> 5; word--, mask = -1) {
      const bits = (this.words[word] ^ flip) & mask;
      if (bits === 0) continue;
      const slot = (word << 5) | (31 - Math.clz32(bits));
      return slot >= from ? slot : -1;
    }
    return -1;
  }
}
