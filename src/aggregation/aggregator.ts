import type { Datagrams } from "../packet/datagrams.js";
import { Datagram, Flag, Packet, Size } from "../packet/packet.js";
import { Bit, bitmapOf, bitmapWords, type Fragments, ringSize, Word } from "./fragment.js";
import { FREE, Header, Pool } from "./pool.js";
import type { Region } from "./selection.js";
import { type AggregationSetup, Count, type Scheme } from "./setup.js";

/** A slot that is idle for this many resend timers is taken to be lost. */
const IDLE_TIMERS = 10;

/** What a switch knows of one tenant. */
export interface TenantState {
  readonly aggregator: Aggregator;
  readonly fragments: Fragments;
  /** The workers behind the switch. */
  readonly mask: Int32Array;
  /** By sequence number, in a ring: the slot that it last had. */
  readonly slotOf: Int32Array;
  /** The end of the grants that have passed. A server with several cables may send each by more than once. */
  grantedTo: number;
}

/** The rules by which one switch sums fragments. */
export class Aggregator {
  readonly pool: Pool;
  sums = 0;
  reclaimed = 0;
  private readonly scheme: Scheme;
  private readonly idlePs: number;

  constructor(
    setup: AggregationSetup,
    node: number,
    regions: readonly Region[],
    private readonly datagrams: Datagrams,
    /** By tenant. */
    private readonly tenants: readonly Fragments[],
    private readonly counts: Float64Array,
  ) {
    const words = setup.tenants.reduce(
      (most, own) => (own.switches.has(node) ? Math.max(most, bitmapWords(own)) : most),
      1,
    );
    this.pool = new Pool(setup.slots, words, regions);
    this.scheme = setup.scheme;
    this.idlePs = IDLE_TIMERS * setup.resendPs;
  }

  addTenant(fragments: Fragments, workers: readonly number[]): TenantState {
    const { tenant } = fragments;
    return {
      aggregator: this,
      fragments,
      mask: bitmapOf(tenant, workers),
      slotOf: new Int32Array(ringSize(tenant)).fill(-1),
      grantedTo: 0,
    };
  }

  /** A gradient on its way up. Returns whether it, or the sum that it has become, goes on. */
  add(state: TenantState, packet: number): boolean {
    const { pool } = this;
    const { mask } = state;
    const { arena } = this.datagrams;
    const sequence = arena.i32[packet + Packet.Psn];
    let slot = this.find(state, sequence);
    if ((arena.i32[packet + Word.Bits] & Bit.Again) !== 0) {
      if (slot >= 0) this.evict(slot, Bit.Again);
      return true;
    }
    const { i32, f64 } = arena;
    for (let word = 0; word < mask.length; word++)
      if ((i32[packet + Word.Bitmap + word] & ~mask[word]) !== 0) return true;
    if (slot < 0) slot = this.claim(state, packet, sequence);
    if (slot < 0) return true;

    const { bitmap, header } = pool;
    const first = slot * pool.words;
    for (let word = 0; word < mask.length; word++)
      if ((i32[packet + Word.Bitmap + word] & bitmap[first + word]) !== 0) return false;
    let isWhole = true;
    for (let word = 0; word < mask.length; word++) {
      bitmap[first + word] |= i32[packet + Word.Bitmap + word];
      isWhole &&= bitmap[first + word] === mask[word];
    }
    pool.sum[slot] += f64[(packet >> 1) + Word.Value];
    pool.touchedPs[slot] = Math.max(pool.touchedPs[slot], this.datagrams.tailPs);
    const at = slot * Header.Fields;
    header[at + Header.Bits] =
      (header[at + Header.Flags] === 0 ? 0 : header[at + Header.Bits]) | i32[packet + Word.Bits];
    header[at + Header.Flags] |= i32[packet + Packet.Flags];
    header[at + Header.Sizes] = i32[packet + Packet.Sizes];
    header[at + Header.MarkAboveBytes] = i32[packet + Datagram.MarkAboveBytes];
    if (!isWhole) return false;
    this.sums++;
    // With cut-through, a part that began earlier on a slower link may still be coming in.
    this.datagrams.tailPs = pool.touchedPs[slot];
    this.writeSum(slot, packet, mask.length);
    // It is kept until its result comes, but has nothing more to send.
    header[at + Header.Flags] = 0;
    return true;
  }

  /** A result or grant on its way down. */
  pass(state: TenantState, packet: number): void {
    const { arena, engine } = this.datagrams;
    const { i32 } = arena;
    const bits = i32[packet + Word.Bits];
    const slot = (bits & Bit.Result) === 0 ? -1 : this.find(state, i32[packet + Packet.Psn]);
    if (slot >= 0) this.pool.free(slot, engine.nowPs);
    if ((bits & Bit.Again) !== 0 || this.scheme.mapping === "hashed") return;
    const isIna = (bits & Bit.Ina) !== 0;
    const region = isIna && this.scheme.mapping === "region" ? this.pool.regionOf(state.fragments.id) : undefined;
    if (region) region.head = i32[packet + Word.Head];
    if (!isIna && !this.scheme.borrowing) return;
    const end = i32[packet + Word.GrantTo];
    for (let sequence = Math.max(state.grantedTo, i32[packet + Word.GrantFrom]); sequence < end; sequence++)
      this.reserve(state, sequence, isIna, region);
    state.grantedTo = Math.max(state.grantedTo, end);
  }

  /** Clears the slots of a tenant that has ended. */
  clear(tenant: number, atPs: number): void {
    this.pool.tenant.forEach((own, slot) => {
      if (own === tenant) this.reclaim(slot, atPs);
    });
  }

  private find({ slotOf, fragments }: TenantState, sequence: number): number {
    const slot = slotOf[sequence & (slotOf.length - 1)];
    return this.pool.holds(slot, fragments.id, sequence) ? slot : -1;
  }

  private take(state: TenantState, slot: number, sequence: number, as: "owner" | "borrower" | "any"): void {
    const { slotOf, fragments } = state;
    const { nowPs } = this.datagrams.engine;
    const lost = this.find(state, sequence - slotOf.length);
    if (lost >= 0) this.reclaim(lost, nowPs);
    slotOf[sequence & (slotOf.length - 1)] = slot;
    this.pool.take(slot, fragments.id, sequence, as, nowPs);
  }

  /** Hashed mapping: the first packet takes its slot if that is free. */
  private claim(state: TenantState, packet: number, sequence: number): number {
    const { pool } = this;
    const { arena, engine } = this.datagrams;
    const slot = arena.i32[packet + Word.Slot];
    if (slot < 0) return -1;
    if (pool.tenant[slot] !== FREE && engine.nowPs - pool.touchedPs[slot] > this.idlePs)
      this.reclaim(slot, engine.nowPs);
    if (pool.tenant[slot] === FREE) {
      this.take(state, slot, sequence, "any");
      return slot;
    }
    arena.i32[packet + Word.Bits] |= Bit.Collided;
    this.counts[state.fragments.id * Count.Fields + Count.Collisions]++;
    return -1;
  }

  private reserve(state: TenantState, sequence: number, isIna: boolean, region: Region | undefined): void {
    const { pool, scheme } = this;
    const counts = state.fragments.id * Count.Fields;
    const slot = region
      ? pool.headSlot(region, !scheme.eviction)
      : pool.tailSlot(scheme.guardSlots, scheme.mapping === "region");
    if (slot < 0) {
      if (isIna) this.counts[counts + Count.Misses]++;
      return;
    }
    if (pool.tenant[slot] !== FREE) {
      this.counts[pool.tenant[slot] * Count.Fields + Count.Evictions]++;
      this.evict(slot, 0);
    }
    if (!isIna) this.counts[counts + Count.Borrowed]++;
    this.take(state, slot, sequence, region ? "owner" : isIna ? "any" : "borrower");
  }

  /** Sends a partial sum to its server. The copies that are still to come find no slot, and follow it. */
  private evict(slot: number, bits: number): void {
    const { pool, datagrams } = this;
    const at = slot * Header.Fields;
    if (pool.header[at + Header.Flags] !== 0) {
      const fragments = this.tenants[pool.tenant[slot]];
      const payloadBytes = pool.header[at + Header.Sizes] >>> Size.PayloadShift;
      const packet = fragments.draft(
        0,
        pool.sequence[slot],
        payloadBytes,
        fragments.tenant.server,
        pool.header[at + Header.MarkAboveBytes],
      );
      this.writeSum(slot, packet, bitmapWords(fragments.tenant));
      datagrams.arena.i32[packet + Word.Bits] |= bits;
      datagrams.arena.i32[packet + Word.Slot] = -1;
      datagrams.sendNew(packet, pool.touchedPs[slot]);
    }
    pool.free(slot, datagrams.engine.nowPs);
  }

  private writeSum(slot: number, packet: number, words: number): void {
    const { pool } = this;
    const { i32, f64 } = this.datagrams.arena;
    const at = slot * Header.Fields;
    for (let word = 0; word < words; word++) i32[packet + Word.Bitmap + word] = pool.bitmap[slot * pool.words + word];
    f64[(packet >> 1) + Word.Value] = pool.sum[slot];
    i32[packet + Packet.Flags] |= pool.header[at + Header.Flags] & Flag.Marked;
    i32[packet + Word.Bits] = pool.header[at + Header.Bits];
    i32[packet + Word.Worker] = 0;
  }

  private reclaim(slot: number, atPs: number): void {
    this.reclaimed++;
    this.pool.free(slot, atPs);
  }
}
