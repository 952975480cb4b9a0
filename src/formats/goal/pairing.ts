import FlatQueue from "flatqueue";
import { getOrCreate } from "../../base/collections/maps.js";
import { ANY, isSend, OpKind, type Work } from "../../workloads/ranks/schedule.js";

/** Operations that share a fault. */
class Faulty {
  count = 0;
  /** Such as "l3 (line 7) of rank 2". */
  example = "";

  add(work: Work, rank: number, row: number): void {
    if (this.count++ === 0) this.example = `${work.names[row]} of rank ${rank}`;
  }
}

export const NO_PARTNER = -1;

export interface Pairing {
  /** These two have no partner. */
  readonly sends: Faulty;
  readonly receives: Faulty;
  /** Receives that name another `nic` than their send. */
  readonly otherNics: Faulty;
  /** Pairs whose two ends state different sizes. */
  sizeMismatches: number;
  /** By rank and row of a send: the row of its receive, or `NO_PARTNER`. */
  readonly receiveOf: readonly Int32Array[];
}

/** Pairs sends with receives in the order of their ranks' dependencies, one receiving rank at a time to keep memory small. */
export function pairMessages(works: readonly Work[]): Pairing {
  const receiveOf = works.map(({ count }) => new Int32Array(count).fill(NO_PARTNER));
  const pairing = {
    sends: new Faulty(),
    receives: new Faulty(),
    otherNics: new Faulty(),
    sizeMismatches: 0,
    receiveOf,
  };
  // By receiver: the rank and row of each send.
  const incoming = works.map((): number[] => []);
  works.forEach((work, rank) => {
    for (const row of rowsInOrder(work)) if (isSend(work.kind[row])) incoming[work.peer[row]].push(rank, row);
  });
  for (const [rank, sends] of incoming.entries()) pairAt(works, rank, sends, pairing);
  return pairing;
}

/** Each after those that it depends on, and otherwise as in the file. */
function rowsInOrder({ count, needs, firstWaiter, waiters }: Work): Int32Array {
  const order = new Int32Array(count);
  const lacking = needs.slice();
  const ready = new FlatQueue<number>();
  let placed = 0;
  for (let reached = 0; reached < count; reached++) {
    let row = lacking[reached] === 0 ? reached : undefined;
    for (; row !== undefined; row = ready.pop()) {
      order[placed++] = row;
      for (let at = firstWaiter[row]; at < firstWaiter[row + 1]; at++) {
        const waiter = waiters[at] < 0 ? ~waiters[at] : waiters[at];
        if (--lacking[waiter] === 0 && waiter < reached) ready.push(waiter, waiter);
      }
    }
  }
  return order;
}

function pairAt(works: readonly Work[], rank: number, sends: readonly number[], pairing: Pairing): void {
  const work = works[rank];
  // By peer and tag, the first receive that is still free. `next` leads to the others, and `NO_PARTNER` ends the list.
  const firstFree = new Map<number, Map<number, number>>();
  const next = new Int32Array(work.count);
  const wildcards: number[] = [];
  const isPaired = new Uint8Array(work.count);
  for (const row of rowsInOrder(work).reverse()) {
    if (work.kind[row] !== OpKind.Receive) continue;
    if (work.peer[row] === ANY || work.tag[row] === ANY) {
      wildcards.push(row);
      continue;
    }
    const byTag = getOrCreate(firstFree, work.peer[row], () => new Map<number, number>());
    next[row] = byTag.get(work.tag[row]) ?? NO_PARTNER;
    byTag.set(work.tag[row], row);
  }
  for (let at = 0; at < sends.length; at += 2) {
    const sender = works[sends[at]];
    const send = sends[at + 1];
    const byTag = firstFree.get(sends[at]);
    const exact = byTag?.get(sender.tag[send]);
    if (byTag && exact !== undefined) {
      if (next[exact] !== NO_PARTNER) byTag.set(sender.tag[send], next[exact]);
      else byTag.delete(sender.tag[send]);
      if (work.amount[exact] !== sender.amount[send]) pairing.sizeMismatches++;
      if (work.unit[exact] !== sender.unit[send]) pairing.otherNics.add(work, rank, exact);
    }
    // What a wildcard takes depends on timing, so each is credited with any one send that is left over.
    const row = exact ?? wildcards.pop();
    if (row === undefined) pairing.sends.add(sender, sends[at], send);
    else {
      isPaired[row] = 1;
      pairing.receiveOf[sends[at]][send] = row;
    }
  }
  for (let row = 0; row < work.count; row++) {
    if (work.kind[row] === OpKind.Receive && isPaired[row] === 0) pairing.receives.add(work, rank, row);
  }
}
