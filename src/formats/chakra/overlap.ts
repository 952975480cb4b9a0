/** Whether the compute of a trace depends on the network. */
import { OpKind, type Work } from "../../workloads/ranks/schedule.js";

/** Whether some compute waits for a transfer, by any chain of dependencies. */
export function computeAwaitsTransfer({ kind, amount, firstWaiter, waiters }: Work): boolean {
  const isBehind = kind.map((own) => Number(own !== OpKind.Compute));
  const open = [...isBehind.keys()].filter((row) => isBehind[row] === 1);
  for (const row of open) {
    for (const waiter of waiters.subarray(firstWaiter[row], firstWaiter[row + 1])) {
      if (isBehind[waiter] === 1) continue;
      if (amount[waiter] > 0) return true;
      isBehind[waiter] = 1;
      open.push(waiter);
    }
  }
  return false;
}

/** Whether some compute follows a transfer in the order of ids. */
export function computeFollowsTransfer({ kind, amount }: Work): boolean {
  const first = kind.findIndex((own) => own !== OpKind.Compute);
  return first >= 0 && kind.some((own, row) => row > first && own === OpKind.Compute && amount[row] > 0);
}

export function computesAndTransfers({ kind, amount }: Work): boolean {
  return (
    kind.some((own) => own !== OpKind.Compute) && kind.some((own, row) => own === OpKind.Compute && amount[row] > 0)
  );
}
