import FlatQueue from "flatqueue";
import { mix32 } from "../../base/random.js";
import { invariant } from "../../base/settings/errors.js";
import { Arena, Chain } from "./arena.js";
import { Envelope, Outbox, type Records } from "./outbox.js";
import { Head, MAX_LOOKAHEAD_PS, Record } from "./record.js";
import { Entry, Wheel } from "./wheel.js";

export interface EventHandler {
  /** `record` is valid until the partition's turn ends, and is 0 for an event made by `wake`. */
  handle(kind: number, target: number, record: number): void;
  /** Before a partition's turn: a chance to bring its state into cache. The result is thrown away. */
  preload(partition: number, events: number): number;
}

export interface EngineOptions {
  readonly lookaheadPs: number;
  /** 1 for each partition that this engine runs. Records for the others leave through `takeOutbox`. */
  readonly owned: Uint8Array;
  /** 1 for each partition that may lead. It gets records only from itself and from owned partitions that do not lead. */
  readonly leaders: Uint8Array;
  /** Simultaneous events of one kind run in an order that changes every round, rather than by rising target. */
  readonly shuffleTies: boolean;
  readonly longestRecordWords: number;
  /** A generous guess at the most records that will exist at once. */
  readonly expectedRecords: number;
  /** Reorders the partitions that have work in a round. No result may depend on it. */
  readonly reorder?: (partitions: Int32Array) => void;
}

const enum Ring {
  Slots = 128,
  Mask = 127,
}

/** Times are kept in a typed array, so that V8 never boxes them. */
const enum Clock {
  NowPs,
  RoundStartPs,
  /** From the start of the round to the end of the ring. */
  RingPs,
  Values,
}

function headOf(offsetPs: number, kind: number, words: number): number {
  return (offsetPs << Head.OffsetShift) | (kind << Head.KindShift) | (words >> 1);
}

/**
 * Runs partitions in rounds of one lookahead. Nothing sent between partitions can arrive in the round in which it was sent, so
 * each partition runs its round alone, with its state in cache. Each has an inbox for every round of a ring; records
 * for later rounds wait in `far` until the ring reaches them. A leader takes its turn after its neighbours, and so can run
 * the next round at once, which halves its trips to memory.
 *
 * Here and in the network, methods that run for every packet are arrow functions. V8 compiles those for their one
 * object, with its arrays' addresses and lengths as constants.
 */
export class Engine {
  readonly arena: Arena;
  readonly lookaheadPs: number;
  /** The partition whose turn it is, or -1 between rounds. */
  partition = -1;
  /** Events handled so far. */
  events = 0;
  private readonly clock = new Float64Array(new ArrayBuffer(8 * Clock.Values));
  private slot = 0;
  /** Keeps the loads of `preload` from being optimised away. */
  preloaded = 0;
  private readonly roundsPerPs: number;
  private readonly wheel: Wheel;
  private readonly owned: Uint8Array;
  private readonly leaders: Uint8Array;
  /** By partition: the last round that it ran early. */
  private readonly ledPs: Float64Array;
  private readonly partitions: number;
  private readonly inboxes: Int32Array;
  /** For each slot, a bit per partition with a non-empty inbox. */
  private readonly busy: Int32Array;
  private readonly busyWords: number;
  private readonly slotHasWork = new Uint8Array(Ring.Slots);
  private readonly turns: Int32Array;
  private readonly reorder: EngineOptions["reorder"];
  private readonly far = new Map<number, Int32Array>();
  private readonly farRounds = new FlatQueue<Int32Array>();
  /** Other engines' partitions have inboxes here too. These hold something, and are emptied after each round. */
  private readonly foreignInboxes: number[] = [];
  private readonly farOutbox = new Int32Array(Chain.Words);
  private readonly outbox = new Outbox();

  constructor(options: EngineOptions) {
    const { lookaheadPs, owned, leaders, longestRecordWords, expectedRecords, shuffleTies, reorder } = options;
    invariant(lookaheadPs >= 1 && lookaheadPs <= MAX_LOOKAHEAD_PS, "the lookahead is from 1 ps to 1 us");
    invariant(longestRecordWords + Envelope.Words <= Record.MaxWords, "records fit their length field");
    this.arena = new Arena(longestRecordWords, expectedRecords);
    this.lookaheadPs = lookaheadPs | 0;
    this.roundsPerPs = 1 / lookaheadPs;
    this.wheel = new Wheel(lookaheadPs, shuffleTies);
    this.owned = owned;
    this.leaders = leaders;
    this.ledPs = new Float64Array(owned.length).fill(-1);
    this.reorder = reorder;
    this.partitions = owned.length;
    this.inboxes = new Int32Array(Ring.Slots * this.partitions * Chain.Words);
    this.busyWords = (this.partitions + 31) >> 5;
    this.busy = new Int32Array(Ring.Slots * this.busyWords);
    this.turns = new Int32Array(this.partitions);
    this.clock.set([-lookaheadPs, -lookaheadPs, Ring.Slots * lookaheadPs]);
  }

  get nowPs(): number {
    return this.clock[Clock.NowPs];
  }

  owns(partition: number): boolean {
    return this.owned[partition] === 1;
  }

  /** Schedules an event, and returns its record of `words` words (an even number) for the caller to fill. */
  readonly post = (partition: number, afterPs: number, kind: number, target: number, words: number): number => {
    const sincePs = this.clock[Clock.NowPs] - this.clock[Clock.RoundStartPs] + afterPs;
    if (sincePs >= this.clock[Clock.RingPs]) return this.postAfar(partition, sincePs, kind, target, words);
    // The half keeps the product clear of whole numbers, where rounding could tip it.
    const ahead = ((sincePs + 0.5) * this.roundsPerPs) | 0;
    const head = headOf((sincePs | 0) - ahead * this.lookaheadPs, kind, words);
    const record = this.appendToInbox(partition, ahead, words);
    const { i32 } = this.arena;
    i32[record + Record.Target] = target;
    i32[record + Record.Head] = head;
    if (ahead <= 0) this.joinRound(partition, afterPs, record);
    return record;
  };

  private postAfar(partition: number, sincePs: number, kind: number, target: number, words: number): number {
    const offsetPs = sincePs % this.lookaheadPs;
    const record = this.appendInEnvelope(partition, this.clock[Clock.RoundStartPs] + sincePs - offsetPs, words);
    this.arena.i32[record + Record.Target] = target;
    this.arena.i32[record + Record.Head] = headOf(offsetPs, kind, words);
    return record;
  }

  /** Schedules an event that carries nothing, in the partition whose turn it is. */
  readonly wake = (afterPs: number, kind: number, target: number): void => {
    const sincePs = this.clock[Clock.NowPs] - this.clock[Clock.RoundStartPs] + afterPs;
    if (sincePs < this.lookaheadPs) this.wheel.push(headOf(sincePs, kind, 0), target, 0);
    else this.post(this.partition, afterPs, kind, target, Record.Words);
  };

  /** The start of the next round that has work, or Infinity. */
  nextRoundPs(): number {
    for (let ahead = 1; ahead < Ring.Slots; ahead++) {
      if (this.slotHasWork[(this.slot + ahead) & Ring.Mask] === 1)
        return this.clock[Clock.RoundStartPs] + ahead * this.lookaheadPs;
    }
    return this.farRounds.peekValue() ?? Number.POSITIVE_INFINITY;
  }

  /**
   * Runs the round that starts at `startPs`, which is at most `nextRoundPs()`. Events after `untilPs` are lost. With `leads`,
   * leaders also run their part of the next, so nothing may be posted or read before that has been run too.
   */
  runRound(startPs: number, untilPs: number, handler: EventHandler, leads = false): void {
    this.moveTo(startPs);
    const count = this.listTurns();
    // The partitions that ran last are still in cache, so the order is reversed in every other round.
    if ((this.slot & 1) === 1) this.turns.subarray(0, count).reverse();
    this.reorder?.(this.turns.subarray(0, count));
    this.takeTurns(count, 0, untilPs, handler, false);
    this.takeTurns(count, 1, untilPs, handler, leads);
    this.partition = -1;
    this.clock[Clock.NowPs] = startPs;
    this.busy.fill(0, this.slot * this.busyWords, (this.slot + 1) * this.busyWords);
    this.slotHasWork[this.slot] = 0;
  }

  hasOutbox(): boolean {
    return this.foreignInboxes.length > 0 || this.farOutbox[Chain.End] !== 0;
  }

  /** The records sent to partitions of other engines since the last call, for their `receive`. */
  takeOutbox(): Records {
    const { arena, inboxes, outbox, partitions } = this;
    const { i32, f64 } = arena;
    this.drain(this.farOutbox, (envelope) => {
      const end = envelope + 2 * i32[envelope + Envelope.Length];
      outbox.add(
        i32[envelope + Envelope.Partition],
        f64[(envelope >> 1) + Envelope.RoundStartPs],
        f64,
        envelope + Envelope.Words,
        end,
      );
    });
    for (const inbox of this.foreignInboxes.splice(0)) {
      const partition = (inbox / Chain.Words) % partitions;
      const ahead = ((inbox / Chain.Words - partition) / partitions - this.slot) & Ring.Mask;
      const last = inboxes[inbox + Chain.End];
      for (let start = inboxes[inbox + Chain.First], end = 0; end !== last; start = i32[end + 1]) {
        for (end = start; end !== last && i32[end] !== 0; ) end += arena.wordsOf(end);
        outbox.add(partition, this.clock[Clock.RoundStartPs] + ahead * this.lookaheadPs, f64, start, end);
      }
      arena.clear(inboxes, inbox);
    }
    return outbox.take();
  }

  /** Takes, between rounds, what another engine's outbox holds for this one. */
  receive({ words }: Records): void {
    const doubles = new Float64Array(words.buffer, words.byteOffset, words.length / 2);
    for (let envelope = 0; envelope < words.length; envelope += 2 * words[envelope + Envelope.Length]) {
      if (this.owns(words[envelope + Envelope.Partition])) this.unwrap(words, doubles, envelope);
    }
  }

  private takeTurns(count: number, isLeader: 0 | 1, untilPs: number, handler: EventHandler, leads: boolean): void {
    for (let turn = 0; turn < count; turn++) {
      this.partition = this.turns[turn];
      if (this.leaders[this.partition] !== isLeader) continue;
      invariant(
        this.ledPs[this.partition] !== this.clock[Clock.RoundStartPs],
        "a leader gets nothing for a round that it has run",
      );
      this.runPartition(untilPs, handler, true);
      if (leads) this.lead(untilPs, handler);
    }
  }

  /** Runs the next round of the partition whose turn it is. The ring's end stays where it is. */
  private lead(untilPs: number, handler: EventHandler): void {
    const { clock, slot, partition, lookaheadPs } = this;
    const nextSlot = (slot + 1) & Ring.Mask;
    const word = nextSlot * this.busyWords + (partition >> 5);
    if ((this.busy[word] & (1 << partition)) === 0) return;
    this.slot = nextSlot;
    clock[Clock.RoundStartPs] += lookaheadPs;
    clock[Clock.RingPs] -= lookaheadPs;
    this.runPartition(untilPs, handler, false);
    this.busy[word] &= ~(1 << partition);
    this.ledPs[partition] = clock[Clock.RoundStartPs];
    this.slot = slot;
    clock[Clock.RoundStartPs] -= lookaheadPs;
    clock[Clock.RingPs] += lookaheadPs;
  }

  private readonly runPartition = (untilPs: number, handler: EventHandler, isCold: boolean): void => {
    const { arena, wheel, inboxes, clock } = this;
    const lastOffsetPs = Math.min(this.lookaheadPs, untilPs - clock[Clock.RoundStartPs]) | 0;
    wheel.reset(mix32((clock[Clock.RoundStartPs] / this.lookaheadPs) | 0));
    const inbox = (this.slot * this.partitions + this.partition) * Chain.Words;
    const { i32 } = arena;
    const end = inboxes[inbox + Chain.End];
    this.preloaded ^= arena.preload(inboxes, inbox);
    for (let record = inboxes[inbox + Chain.First]; record !== end; ) {
      const head = i32[record + Record.Head];
      if (head === 0) record = i32[record + 1];
      else {
        wheel.push(head, i32[record + Record.Target], record);
        record += (head & Head.LengthMask) << 1;
      }
    }
    if (isCold) this.preloaded ^= handler.preload(this.partition, wheel.pushed);
    for (;;) {
      const entry = wheel.pop();
      if (entry === 0) break;
      const { entries } = wheel;
      const head = entries[entry + Entry.Head];
      const offsetPs = head >> Head.OffsetShift;
      if (offsetPs > lastOffsetPs) continue;
      clock[Clock.NowPs] = clock[Clock.RoundStartPs] + offsetPs;
      const kind = (head >> Head.KindShift) & Head.KindMask;
      handler.handle(kind, entries[entry + Entry.Target], entries[entry + Entry.Record]);
    }
    arena.clear(inboxes, inbox);
    this.events += wheel.pushed;
  };

  private readonly appendToInbox = (partition: number, ahead: number, words: number): number => {
    const slot = (this.slot + ahead) & Ring.Mask;
    const inbox = (slot * this.partitions + partition) * Chain.Words;
    if (this.inboxes[inbox + Chain.End] === 0) {
      if (this.owned[partition] === 0) this.foreignInboxes.push(inbox);
      else {
        this.busy[slot * this.busyWords + (partition >> 5)] |= 1 << partition;
        this.slotHasWork[slot] = 1;
      }
    }
    return this.arena.append(this.inboxes, inbox, words);
  };

  private joinRound(partition: number, afterPs: number, record: number): void {
    invariant(partition === this.partition && afterPs >= 0, "only a partition's own later events join its round");
    this.wheel.push(this.arena.i32[record + Record.Head], this.arena.i32[record + Record.Target], record);
  }

  private appendInEnvelope(partition: number, roundStartPs: number, words: number): number {
    const chain = this.owns(partition) ? this.farChain(roundStartPs) : this.farOutbox;
    const envelope = this.arena.append(chain, 0, Envelope.Words + words);
    this.arena.i32[envelope + Envelope.Length] = (Envelope.Words + words) >> 1;
    this.arena.i32[envelope + Envelope.Partition] = partition;
    this.arena.f64[(envelope >> 1) + Envelope.RoundStartPs] = roundStartPs;
    return envelope + Envelope.Words;
  }

  private farChain(roundStartPs: number): Int32Array {
    let chain = this.far.get(roundStartPs);
    if (!chain) {
      chain = new Int32Array(Chain.Words);
      this.far.set(roundStartPs, chain);
      this.farRounds.push(chain, roundStartPs);
    }
    return chain;
  }

  private drain(chain: Int32Array, take: (envelope: number) => void): void {
    for (let first = chain[Chain.First]; first !== 0; first = chain[Chain.First]) {
      take(first);
      this.arena.shift(chain, 0);
    }
  }

  /** The records of one envelope lay in one chunk, so they fit in another. */
  private unwrap(words: Int32Array, doubles: Float64Array, envelope: number): void {
    const partition = words[envelope + Envelope.Partition];
    const roundStartPs = doubles[(envelope >> 1) + Envelope.RoundStartPs];
    const ahead = (roundStartPs - this.clock[Clock.RoundStartPs]) / this.lookaheadPs;
    const length = 2 * words[envelope + Envelope.Length] - Envelope.Words;
    const first =
      ahead < Ring.Slots
        ? this.appendToInbox(partition, ahead | 0, length)
        : this.appendInEnvelope(partition, roundStartPs, length);
    const { f64 } = this.arena;
    for (let from = (envelope + Envelope.Words) >> 1, to = first >> 1; to < (first + length) >> 1; from++, to++)
      f64[to] = doubles[from];
  }

  /** Far records join the ring as soon as it reaches their round, so that an inbox stays in order of sending. */
  private moveTo(startPs: number): void {
    invariant(startPs > this.clock[Clock.RoundStartPs], "time moves forward");
    this.slot = ((this.slot + (startPs - this.clock[Clock.RoundStartPs]) / this.lookaheadPs) % Ring.Slots) | 0;
    this.clock[Clock.RoundStartPs] = startPs;
    const horizonPs = startPs + Ring.Slots * this.lookaheadPs;
    while ((this.farRounds.peekValue() ?? horizonPs) < horizonPs) {
      this.far.delete(this.farRounds.peekValue() as number);
      this.drain(this.farRounds.pop() as Int32Array, (envelope) =>
        this.unwrap(this.arena.i32, this.arena.f64, envelope),
      );
    }
  }

  private listTurns(): number {
    let count = 0;
    for (let word = 0; word < this.busyWords; word++) {
      for (let bits = this.busy[this.slot * this.busyWords + word]; bits !== 0; bits &= bits - 1) {
        this.turns[count++] = (word << 5) | (31 - Math.clz32(bits & (0 - bits)));
      }
    }
    return count;
  }
}
