import type { Collective } from "../collectives/kinds.js";
import type { Schedule, Work } from "../ranks/schedule.js";
import { WorkBuilder } from "../ranks/work-builder.js";
import { communicatorOf, type Degrees, groupSize, type Parallelism, parallelGroups } from "./parallel-groups.js";
import { type Direction, type Pass, passesOf } from "./pipeline.js";

export interface Training {
  readonly degrees: Degrees;
  readonly layers: number;
  readonly microBatches: number;
  /** Of each rank, in one step. */
  readonly computePs: number;
  /** Of the whole model. */
  readonly gradientBytes: number;
  /** The part of those that belongs to experts, of which each rank of an expert group holds its share. */
  readonly expertBytes: number;
  /** What one layer hands the next for one micro-batch. */
  readonly activationBytes: number;
}

/** One step of Megatron-style training, with a 1F1B pipeline. */
export function trainingStep(training: Training): Schedule {
  const { dp, tp, pp } = training.degrees;
  const stages = Array.from({ length: pp }, (_, stage) => new Stage(training, stage).build());
  return {
    works: Array.from({ length: dp * tp * pp }, (_, rank) => stages[Math.floor(rank / (dp * tp))]),
    communicators: parallelGroups(training.degrees),
  };
}

/** The whole number that falls to parts `from` up to `to` of `parts`. Neighbouring shares add up without loss. */
function portion(total: number, parts: number, from: number, to = from + 1): number {
  const upTo = (part: number) => (BigInt(total) * BigInt(part)) / BigInt(parts);
  return Number(upTo(to) - upTo(from));
}

/** Builds the work that all ranks of one pipeline stage share. */
class Stage {
  private readonly work = new WorkBuilder(true);
  private readonly layers: readonly number[];
  /** The latest operation that blocks the rank. */
  private last: number | undefined;
  private computedThirds = 0;

  constructor(
    private readonly training: Training,
    private readonly stage: number,
  ) {
    const { layers, degrees } = training;
    const first = portion(layers, degrees.pp, 0, stage);
    this.layers = Array.from({ length: portion(layers, degrees.pp, stage) }, (_, at) => first + at);
  }

  build(): Work {
    const { microBatches, degrees } = this.training;
    for (const pass of passesOf({ stages: degrees.pp, microBatches, chunks: 1 }, this.stage)) this.pass(pass);
    return this.work.finish();
  }

  private pass({ direction, microBatch, from, to }: Pass): void {
    const { degrees, microBatches, activationBytes } = this.training;
    const forward = direction === "forward";
    const stageRanks = degrees.dp * degrees.tp;
    const name = `${direction} pass ${microBatch}`;
    const bytes = this.slice(activationBytes);
    if (from !== undefined) this.block(this.work.receive(name, from * stageRanks, bytes));
    for (const layer of forward ? this.layers : this.layers.toReversed()) {
      this.layer(direction, `${name}, layer ${layer}`);
      if (!forward && microBatch === microBatches - 1) this.reduceGradients(layer);
    }
    if (to !== undefined) this.block(this.work.send(name, to * stageRanks, bytes, { buffered: true }));
  }

  private layer(direction: Direction, name: string): void {
    const { activationBytes } = this.training;
    const thirds = direction === "forward" ? 1 : 2;
    const attention = () => {
      this.compute(`${name}, attention`, thirds);
      this.blockOn("TP", "all-reduce", `${name}, attention`, activationBytes);
    };
    const mlp = () => {
      this.blockOn("EP", "all-to-all", `${name}, dispatch`, this.slice(activationBytes));
      this.compute(`${name}, MLP`, thirds);
      this.blockOn("EP", "all-to-all", `${name}, combine`, this.slice(activationBytes));
      this.blockOn("TP", "all-reduce", `${name}, MLP`, activationBytes);
    };
    for (const half of direction === "forward" ? [attention, mlp] : [mlp, attention]) half();
  }

  /** Nothing waits for it but the end of the step. */
  private reduceGradients(layer: number): void {
    const { degrees, layers, gradientBytes, expertBytes } = this.training;
    const reduce = (parallelism: Parallelism, name: string, allBytes: number) => {
      if (groupSize(parallelism, degrees) === 1) return;
      const bytes = portion(this.slice(allBytes), layers, layer);
      this.follow(this.work.collective(`${name} of layer ${layer}`, "all-reduce", bytes, communicatorOf(parallelism)));
    };
    reduce("DP", "gradients", gradientBytes - expertBytes);
    if (expertBytes > 0) reduce("DP_EP", "experts' gradients", Math.ceil(expertBytes / degrees.ep));
  }

  /** `thirds` of the time of one half of a layer, forward and backward together. */
  private compute(name: string, thirds: number): void {
    const { computePs, microBatches } = this.training;
    const from = this.computedThirds;
    this.computedThirds += thirds;
    const durationPs = portion(computePs, 6 * this.layers.length * microBatches, from, this.computedThirds);
    this.block(this.work.compute(name, durationPs));
  }

  /** What each rank of a tensor-parallel group holds of `bytes`. */
  private slice(bytes: number): number {
    return Math.ceil(bytes / this.training.degrees.tp);
  }

  private blockOn(parallelism: Parallelism, kind: Collective, name: string, bytes: number): void {
    if (groupSize(parallelism, this.training.degrees) === 1) return;
    this.block(this.work.collective(name, kind, bytes, communicatorOf(parallelism)));
  }

  private block(row: number): void {
    this.follow(row);
    this.last = row;
  }

  private follow(row: number): void {
    if (this.last !== undefined) this.work.after(row, this.last);
  }
}
