import { expect, test } from "vitest";
import { RandomStream } from "../../src/base/random.js";
import { PsnSet } from "../../src/packet/hosts/psn-set.js";

test.each([3, 70, 130, 5000])("it holds what a plain set does, with packets up to %i out of order", (depth) => {
  const random = new RandomStream(1, "psn", depth);
  const below = (limit) => Math.floor(random.uniform() * limit);
  const offsets = [...Array(32).keys()];
  const [held, plain] = [new PsnSet(), new Set()];
  let first = 0;
  for (let step = 0; step < 1000; step++) {
    const psn = Math.max(0, first + below(depth) - below(40));
    if (below(20) === 0) {
      held.addAllBefore(psn);
      first = Math.max(first, psn);
    } else {
      const bits = [1, -1, below(2 ** 32) | 0][below(3)];
      held.addBits(psn, bits);
      for (const offset of offsets) if ((bits >> offset) & 1) plain.add(psn + offset);
    }
    while (plain.has(first)) first++;
    const probe = first + below(depth + 70);
    const bits = offsets.reduce((word, offset) => word | (plain.has(probe + offset) << offset), 0);
    expect([held.first, held.has(probe), held.bitsFrom(probe)]).toEqual([first, plain.has(probe), bits]);
  }
});
