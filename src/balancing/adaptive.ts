import { BIT_PS, defineBalancer, type NextHops, param } from "./api.js";
import { Spray } from "./spray.js";

const PAUSED = 1e15;
const DOWN = 2e15;

/** Lower is better. Queues count as 0 below one step, then as 1, 2 and 3 from one, two and four steps. */
function score(hops: NextHops, hop: number, stepPs: number): number {
  if (!hops.isUp(hop)) return DOWN;
  const waitPs = (hops.queueBytes(hop) * BIT_PS) / hops.rateBps(hop);
  const level = stepPs === 0 ? waitPs : Math.min(3, 32 - Math.clz32(Math.min(4, waitPs / stepPs)));
  return hops.isPaused(hop) ? PAUSED + level : level;
}

/** Draws among the best. `best` is scratch space. */
function bestHop(hops: NextHops, stepPs: number, best: number[]): number {
  let count = 0;
  let bestScore = Number.POSITIVE_INFINITY;
  for (let hop = 0; hop < hops.count; hop++) {
    const own = score(hops, hop, stepPs);
    if (own < bestScore) {
      bestScore = own;
      count = 0;
    }
    if (own === bestScore) best[count++] = hop;
  }
  return best[count === 1 ? 0 : hops.random(count)];
}

export default defineBalancer({
  name: "adaptive",
  summary: "Each switch sends each packet by its least loaded port",
  params: {
    step: param.time("0", "Queues are told apart only at 1, 2 and 4 times this wait; 0 for exactly", {
      allowZero: true,
    }),
  },
  network({ step }) {
    const equals: number[] = [];
    return { atSwitch: (hops) => bestHop(hops, step, equals) };
  },
  // ACKs are still hashed. Changing the entropy value keeps them from all taking one dead path.
  create: (_, flow) => new Spray(flow.paths, flow),
});
