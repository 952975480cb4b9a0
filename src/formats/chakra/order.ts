/** Orders the nodes of a rank, and finds the control edges that can be met. */
import FlatQueue from "flatqueue";

/** By row, the rows that it waits for. */
export type Edges = readonly (readonly number[])[];

/** So that time stays linear. An edge whose search is not done by then is taken to close a cycle. */
const searchSteps = (rows: number): number => 1_000_000 + 10 * rows;

/**
 * An order that keeps every firm edge, lowest `priority` first. Where loose edges hold all rows up, those of the lowest
 * row give way. Rows behind a cycle of firm edges are left out.
 */
export function orderOf(firm: Edges, loose: Edges, priority = (row: number) => row): number[] {
  const [firmLeft, looseLeft] = [firm, loose].map((edges) =>
    Int32Array.from(firm, (_, row) => edges[row]?.length ?? 0),
  );
  const [firmWaiters, looseWaiters] = [firm, loose].map(waitersOf);
  const [ready, held] = [new FlatQueue<number>(), new FlatQueue<number>()];
  const offer = (row: number) => {
    if (firmLeft[row] === 0) (looseLeft[row] === 0 ? ready : held).push(row, priority(row));
  };
  for (const row of firm.keys()) offer(row);
  const isPlaced = new Uint8Array(firm.length);
  const order: number[] = [];
  for (let row = ready.pop() ?? held.pop(); row !== undefined; row = ready.pop() ?? held.pop()) {
    if (isPlaced[row] === 1) continue;
    isPlaced[row] = 1;
    order.push(row);
    for (const waiter of firmWaiters[row] ?? []) if (--firmLeft[waiter] === 0) offer(waiter);
    for (const waiter of looseWaiters[row] ?? []) if (--looseLeft[waiter] === 0) offer(waiter);
  }
  return order;
}

/** Adds to `edges` each control edge that closes no cycle. Returns the others, as [row, earlier]. */
export function addControlEdges(edges: number[][], control: Edges): [number, number][] {
  const place = new Int32Array(edges.length);
  orderOf(edges, control).forEach((row, at) => {
    place[row] = at;
  });
  const backward: [number, number][] = [];
  control.forEach((earliers, row) => {
    for (const earlier of earliers) {
      if (place[earlier] < place[row]) edges[row].push(earlier);
      else backward.push([row, earlier]);
    }
  });
  // An edge may have given way only because it lay behind the cycle of another.
  let stepsLeft = searchSteps(edges.length);
  const mayWait = (first: number, wanted: number): boolean => {
    const reached = new Set([first]);
    for (const row of reached) {
      stepsLeft -= 1 + edges[row].length;
      if (row === wanted || stepsLeft < 0) return true;
      for (const earlier of edges[row]) reached.add(earlier);
    }
    return false;
  };
  const unmet: [number, number][] = [];
  for (const [row, earlier] of backward) {
    if (mayWait(earlier, row)) unmet.push([row, earlier]);
    else edges[row].push(earlier);
  }
  return unmet;
}

function waitersOf(edges: Edges): (number[] | undefined)[] {
  const waiters = new Array<number[] | undefined>(edges.length).fill(undefined);
  edges.forEach((earliers, row) => {
    for (const earlier of earliers) {
      waiters[earlier] ??= [];
      waiters[earlier].push(row);
    }
  });
  return waiters;
}
