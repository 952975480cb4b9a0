import type { Region } from "./selection.js";
import { SlotSet } from "./slot-set.js";

export const FREE = -1;

/** The words of a packet that a slot keeps for its partial sum. */
export const enum Header {
  /** 0 while the slot has nothing to send. */
  Flags,
  Bits,
  Sizes,
  MarkAboveBytes,
  Fields,
}

/** One switch's slots: whose each is, and the partial sum that it holds. */
export class Pool {
  /** These two are a slot's tag. */
  readonly tenant: Int32Array;
  readonly sequence: Int32Array;
  readonly sum: Float64Array;
  /** `words` for each slot. */
  readonly bitmap: Int32Array;
  /** As `Header` lays it out. */
  readonly header: Int32Array;
  readonly touchedPs: Float64Array;
  occupied = 0;
  borrowed = 0;
  peak = 0;
  private slotPs = 0;
  private changedPs = 0;
  private readonly busy: SlotSet;
  /** Those that the owner of their region holds, and those that PS jobs do. */
  private readonly owned: SlotSet;
  private readonly lent: SlotSet;

  constructor(
    readonly slots: number,
    readonly words: number,
    private readonly regions: readonly Region[],
  ) {
    this.tenant = new Int32Array(slots).fill(FREE);
    this.sequence = new Int32Array(slots);
    this.sum = new Float64Array(slots);
    this.bitmap = new Int32Array(slots * words);
    this.header = new Int32Array(Header.Fields * slots);
    this.touchedPs = new Float64Array(slots);
    this.busy = new SlotSet(slots);
    this.owned = new SlotSet(slots);
    this.lent = new SlotSet(slots);
  }

  holds(slot: number, tenant: number, sequence: number): boolean {
    return slot >= 0 && this.tenant[slot] === tenant && this.sequence[slot] === sequence;
  }

  take(slot: number, tenant: number, sequence: number, as: "owner" | "borrower" | "any", nowPs: number): void {
    this.count(1, nowPs);
    this.tenant[slot] = tenant;
    this.sequence[slot] = sequence;
    this.touchedPs[slot] = nowPs;
    this.busy.add(slot);
    if (as === "owner") this.owned.add(slot);
    if (as !== "borrower") return;
    this.lent.add(slot);
    this.borrowed++;
  }

  free(slot: number, nowPs: number): void {
    const { words } = this;
    this.count(-1, nowPs);
    if (this.lent.has(slot)) this.borrowed--;
    this.tenant[slot] = FREE;
    this.sum[slot] = 0;
    this.header[slot * Header.Fields + Header.Flags] = 0;
    for (let word = slot * words; word < (slot + 1) * words; word++) this.bitmap[word] = 0;
    this.busy.delete(slot);
    this.owned.delete(slot);
    this.lent.delete(slot);
  }

  regionOf(tenant: number): Region | undefined {
    for (const region of this.regions) if (region.tenant === tenant) return region;
    return undefined;
  }

  /** Static mapping: the lowest slot of a region that its owner does not hold, or with `mustBeFree` that no one does. */
  headSlot({ base, slots }: Region, mustBeFree: boolean): number {
    return (mustBeFree ? this.busy : this.owned).firstAbsent(base, base + slots);
  }

  /** Dynamic mapping: a free slot that no region has, or else the one that is furthest from any owner's head. */
  tailSlot(guardSlots: number, heedsRegions: boolean): number {
    const { regions, busy } = this;
    if (!heedsRegions) return busy.last(0, this.slots, false);
    let best = -1;
    let bestDistance = -1;
    for (let at = regions.length, end = this.slots; at >= 0; at--) {
      const region = at > 0 ? regions[at - 1] : undefined;
      const regionEnd = region ? region.base + region.slots : 0;
      const spare = busy.last(regionEnd, end, false);
      if (spare >= 0 || !region) return spare >= 0 ? spare : best;
      const headEnd = Math.max(region.base + region.head, this.owned.last(region.base, regionEnd, true) + 1);
      const slot = busy.last(headEnd + guardSlots, regionEnd, false);
      if (slot >= 0 && slot - headEnd > bestDistance) {
        best = slot;
        bestDistance = slot - headEnd;
      }
      end = region.base;
    }
    return best;
  }

  /** Occupied slots times time, up to the last change or to `untilPs`. */
  usedSlotPs(untilPs: number): number {
    return this.slotPs + this.occupied * Math.max(0, untilPs - this.changedPs);
  }

  private count(change: number, nowPs: number): void {
    this.slotPs = this.usedSlotPs(nowPs);
    this.changedPs = Math.max(this.changedPs, nowPs);
    this.occupied += change;
    if (this.occupied > this.peak) this.peak = this.occupied;
  }
}
