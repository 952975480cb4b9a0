import { getOrCreate } from "../../base/collections/maps.js";
import { mix32 } from "../../base/random.js";
import type { Extent } from "./arguments.js";

const NEVER = -1;

/** From byte `at` up to the next step, the last use was `turn`. Steps form a treap, so each access takes log time. */
interface Step {
  readonly at: number;
  readonly turn: number;
  readonly priority: number;
  /** The highest turn of this step and those under it. */
  latest: number;
  below: Tree;
  above: Tree;
}
type Tree = Step | undefined;

/** When each stream last used each byte of a GPU's memory. Buckets of gradients are often parts of one storage. */
export class LastUses {
  /** By storage and stream. */
  private readonly trees = new Map<string, Map<number, Tree>>();
  private steps = 0;

  /** The last turn of each stream that has used any of the extent. */
  of({ storage, from, to }: Extent): number[] {
    const turns: number[] = [];
    this.trees.get(storage)?.forEach((tree, stream, byStream) => {
      const [before, rest] = split(tree, from + 1);
      const [within, after] = split(rest, to);
      const turn = Math.max(lastOf(before), within?.latest ?? NEVER);
      if (turn !== NEVER) turns.push(turn);
      byStream.set(stream, join(before, join(within, after)));
    });
    return turns;
  }

  set({ storage, from, to }: Extent, stream: number, turn: number): void {
    const byStream = getOrCreate(this.trees, storage, () => new Map<number, Tree>());
    const [upToEnd, after] = split(byStream.get(stream), to + 1);
    const steps = join(this.step(from, turn), this.step(to, lastOf(upToEnd)));
    const [before] = split(upToEnd, from);
    byStream.set(stream, join(before, join(steps, after)));
  }

  private step(at: number, turn: number): Step {
    return { at, turn, priority: mix32(++this.steps) >> 1, latest: turn, below: undefined, above: undefined };
  }
}

/** The turn of its highest step. */
function lastOf(tree: Tree): number {
  return tree?.above ? lastOf(tree.above) : (tree?.turn ?? NEVER);
}

/** The steps below byte `at`, and the others. */
function split(tree: Tree, at: number): [Tree, Tree] {
  if (!tree) return [undefined, undefined];
  const [low, high] = split(tree.at < at ? tree.above : tree.below, at);
  return tree.at < at ? [link(tree, tree.below, low), high] : [low, link(tree, high, tree.above)];
}

function join(low: Tree, high: Tree): Tree {
  if (!low || !high) return low ?? high;
  return low.priority > high.priority
    ? link(low, low.below, join(low.above, high))
    : link(high, join(low, high.below), high.above);
}

function link(step: Step, below: Tree, above: Tree): Step {
  step.below = below;
  step.above = above;
  step.latest = Math.max(step.turn, below?.latest ?? NEVER, above?.latest ?? NEVER);
  return step;
}
