/** The packets of a connection that have arrived: all before `first`, and a ring of bits for later ones. */
export class PsnSet {
  /** The lowest sequence number that is missing. */
  first = 0;
  /** The word of `psn` is `psn >> 5`, modulo the length. Words that hold nothing from `first` on are 0. */
  private words = [0, 0];

  has(psn: number): boolean {
    return psn < this.first || ((this.word(psn >> 5) >> (psn & 31)) & 1) === 1;
  }

  /** A bit for each of the 32 numbers from `psn` on, which is at least `first`. */
  bitsFrom(psn: number): number {
    const shift = psn & 31;
    const low = this.word(psn >> 5);
    return shift === 0 ? low : (low >>> shift) | (this.word((psn >> 5) + 1) << (32 - shift));
  }

  /** Adds the numbers from `psn` on that have a bit. */
  addBits(psn: number, bits: number): void {
    if (bits === 0) return;
    const shift = psn & 31;
    this.merge(psn >> 5, bits << shift);
    if (shift !== 0) this.merge((psn >> 5) + 1, bits >>> (32 - shift));
    while (this.has(this.first)) this.step();
  }

  addAllBefore(psn: number): void {
    while (this.first < psn || this.has(this.first)) this.step();
  }

  private step(): void {
    if ((++this.first & 31) === 0) this.words[((this.first >> 5) - 1) & (this.words.length - 1)] = 0;
  }

  private word(index: number): number {
    const { words } = this;
    return index - (this.first >> 5) < words.length ? words[index & (words.length - 1)] : 0;
  }

  private merge(index: number, bits: number): void {
    const base = this.first >> 5;
    if (bits === 0 || index < base) return;
    while (index - base >= this.words.length) {
      const larger = new Array<number>(2 * this.words.length).fill(0);
      for (let i = base; i < base + this.words.length; i++) larger[i & (larger.length - 1)] = this.word(i);
      this.words = larger;
    }
    this.words[index & (this.words.length - 1)] |= bits;
  }
}
