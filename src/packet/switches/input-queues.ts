import { doublesOver } from "../events/arena.js";

/** The words of one queue. Its address is never 0. */
export const enum QueueWord {
  Chain = 0,
  /** A double, at words 2 and 3: when the last bit of its newest packet can leave. */
  TailPs = 1,
  /** The input lane whose buffer it is in, and the credits that its packets stand for. */
  Lane = 4,
  Held = 5,
  /** What tells it from the lane's other queues. */
  Key = 6,
  NextOfLane = 7,
  /** The queue behind this one in the line for an output, or 0. */
  NextInLine = 8,
  Words = 10,
}

/**
 * The queues in the buffers of inputs. One for each pair of ports would grow with the square of the radix, so a queue
 * exists only while it holds packets.
 *
 * `open` may replace `i32` and `f64`: read them again afterwards.
 */
export class InputQueues {
  i32: Int32Array;
  f64: Float64Array;
  /** By input lane. */
  readonly first: Int32Array;
  private free = 0;
  private unused: number = QueueWord.Words;

  constructor(lanes: number) {
    this.first = new Int32Array(lanes);
    // Pages cost memory only once they are touched, and V8 compiles faster code for an array that is never replaced.
    this.i32 = new Int32Array(QueueWord.Words * (4 * lanes + 1024));
    this.f64 = doublesOver(this.i32);
  }

  /** 0 if the lane has no such queue. */
  readonly find = (lane: number, key: number): number => {
    const { i32 } = this;
    let queue = this.first[lane];
    while (queue !== 0 && i32[queue + QueueWord.Key] !== key) queue = i32[queue + QueueWord.NextOfLane];
    return queue;
  };

  /** The lane must have a queue. */
  readonly longest = (lane: number): number => {
    const { i32 } = this;
    let longest = this.first[lane];
    for (let queue = i32[longest + QueueWord.NextOfLane]; queue !== 0; queue = i32[queue + QueueWord.NextOfLane]) {
      if (i32[queue + QueueWord.Held] >= i32[longest + QueueWord.Held]) longest = queue;
    }
    return longest;
  };

  readonly open = (lane: number, key: number): number => {
    let queue = this.free;
    if (queue !== 0) this.free = this.i32[queue + QueueWord.NextOfLane];
    else {
      queue = this.unused;
      this.unused += QueueWord.Words;
      if (this.unused > this.i32.length) this.grow();
    }
    const { i32 } = this;
    i32[queue + QueueWord.Lane] = lane;
    i32[queue + QueueWord.Key] = key;
    i32[queue + QueueWord.NextOfLane] = this.first[lane];
    this.first[lane] = queue;
    return queue;
  };

  /** The queue must be empty. */
  readonly close = (queue: number): void => {
    const { i32, first } = this;
    const lane = i32[queue + QueueWord.Lane];
    const next = i32[queue + QueueWord.NextOfLane];
    if (first[lane] === queue) first[lane] = next;
    else {
      let before = first[lane];
      while (i32[before + QueueWord.NextOfLane] !== queue) before = i32[before + QueueWord.NextOfLane];
      i32[before + QueueWord.NextOfLane] = next;
    }
    i32[queue + QueueWord.NextOfLane] = this.free;
    this.free = queue;
  };

  private grow(): void {
    const larger = new Int32Array(4 * this.i32.length);
    larger.set(this.i32);
    this.i32 = larger;
    this.f64 = doublesOver(larger);
  }
}
