/** In LogGOPSim a send above the eager size does not end before its recv has begun. */
import { ANY, type Handshake, isSend, OpKind, type Work } from "../../workloads/ranks/schedule.js";
import { NO_PARTNER, type Pairing } from "./pairing.js";

interface Rendezvous {
  readonly handshakes: readonly Handshake[];
  /** Those that are left out, because the ranks would wait for each other for ever. */
  readonly deadlocked: readonly Handshake[];
}

export function findRendezvous(works: readonly Work[], { receiveOf }: Pairing): Rendezvous {
  const wanted: Handshake[] = [];
  works.forEach(({ count, kind, peer, firstWaiter, waiters }, sender) => {
    for (let send = 0; send < count; send++) {
      const [receiver, receive] = [peer[send], receiveOf[sender][send]];
      if (kind[send] !== OpKind.Send || receive === NO_PARTNER || receiver === sender) continue;
      const other = works[receiver];
      // Which message a wildcard takes is not known before the run.
      if (other.peer[receive] === ANY || other.tag[receive] === ANY) continue;
      const mayBeLate = other.needs[receive] > 0;
      const isAwaited = waiters.subarray(firstWaiter[send], firstWaiter[send + 1]).some((waiter) => waiter >= 0);
      if (mayBeLate && isAwaited) wanted.push({ sender, send, receiver, receive });
    }
  });
  const stuck = wanted.length > 0 ? new DryRun(works, receiveOf, wanted).run() : new Set();
  return { handshakes: wanted.filter((one) => !stuck.has(one)), deadlocked: wanted.filter((one) => stuck.has(one)) };
}

/** Carries out the operations in no time. */
class DryRun {
  /** By rank and row: what each lacks to start, and to end. */
  private readonly toStart: Int32Array[];
  private readonly toEnd: Uint8Array[];
  /** By rank, and the row of a send or receive. */
  private readonly handshakes: Map<number, Handshake>[];
  /** Those whose send has started before its receive. */
  private readonly waiting = new Set<Handshake>();
  /** Ranks and rows, in turn. */
  private readonly ready: number[] = [];

  constructor(
    private readonly works: readonly Work[],
    private readonly receiveOf: Pairing["receiveOf"],
    wanted: readonly Handshake[],
  ) {
    this.toStart = works.map(({ needs }) => needs.slice());
    this.toEnd = works.map(({ kind }) => kind.map((own) => (own === OpKind.Receive ? 2 : 1)));
    this.handshakes = works.map(() => new Map());
    for (const one of wanted) {
      this.toEnd[one.sender][one.send]++;
      this.handshakes[one.sender].set(one.send, one);
      this.handshakes[one.receiver].set(one.receive, one);
    }
    works.forEach(({ count, needs }, rank) => {
      for (let row = 0; row < count; row++) if (needs[row] === 0) this.ready.push(rank, row);
    });
  }

  /** Whenever nothing can go on, it lets the waiting sends end. Returns their handshakes. */
  run(): Set<Handshake> {
    const { ready, waiting } = this;
    const stuck = new Set<Handshake>();
    while (ready.length > 0) {
      const row = ready.pop() as number;
      this.start(ready.pop() as number, row);
      if (ready.length > 0) continue;
      for (const one of waiting) {
        stuck.add(one);
        this.handshakes[one.receiver].delete(one.receive);
        this.advance(one.sender, one.send);
      }
      waiting.clear();
    }
    return stuck;
  }

  private start(rank: number, row: number): void {
    const { kind, peer } = this.works[rank];
    const handshake = this.handshakes[rank].get(row);
    this.release(rank, row, true);
    this.advance(rank, row);
    if (isSend(kind[row])) {
      if (this.receiveOf[rank][row] !== NO_PARTNER) this.advance(peer[row], this.receiveOf[rank][row]);
      if (handshake && this.toEnd[rank][row] > 0) this.waiting.add(handshake);
    } else if (handshake) {
      this.waiting.delete(handshake);
      this.advance(handshake.sender, handshake.send);
    }
  }

  private advance(rank: number, row: number): void {
    if (--this.toEnd[rank][row] === 0) this.release(rank, row, false);
  }

  private release(rank: number, row: number, atStart: boolean): void {
    const { firstWaiter, waiters } = this.works[rank];
    for (const listed of waiters.subarray(firstWaiter[row], firstWaiter[row + 1])) {
      const waiter = atStart ? ~listed : listed;
      if (waiter >= 0 && --this.toStart[rank][waiter] === 0) this.ready.push(rank, waiter);
    }
  }
}
