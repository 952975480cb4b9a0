import type { Communicator } from "../ranks/schedule.js";

/** Rank = (stage x dp + replica) x tp + position, as in Megatron-LM. `ep` divides `dp x tp`. */
export interface Degrees {
  readonly dp: number;
  readonly tp: number;
  readonly pp: number;
  readonly ep: number;
}

/** Tensor, data and expert parallel groups, and the replicas of one expert. */
export const PARALLELISMS = ["TP", "DP", "EP", "DP_EP"] as const;
export type Parallelism = (typeof PARALLELISMS)[number];

/** Its place in `parallelGroups`. */
export const communicatorOf = (parallelism: Parallelism): number => PARALLELISMS.indexOf(parallelism);

/** A group is `size` ranks, `stride` apart. */
function shapeOf(parallelism: Parallelism, { dp, tp, ep }: Degrees): { size: number; stride: number } {
  // Experts that do not fit across the replicas are spread over the tensor-parallel ranks too.
  const expertStride = dp % ep === 0 ? tp : 1;
  return {
    TP: { size: tp, stride: 1 },
    DP: { size: dp, stride: tp },
    EP: { size: ep, stride: expertStride },
    DP_EP: { size: (dp * tp) / (expertStride * ep), stride: expertStride * ep },
  }[parallelism];
}

export const groupSize = (parallelism: Parallelism, degrees: Degrees): number => shapeOf(parallelism, degrees).size;

export function parallelGroups(degrees: Degrees): Communicator[] {
  const { dp, tp, pp } = degrees;
  return PARALLELISMS.map((parallelism) => {
    const { size, stride } = shapeOf(parallelism, degrees);
    return Array.from({ length: (dp * tp * pp) / size }, (_, group) => {
      const first = Math.floor(group / stride) * stride * size + (group % stride);
      return { name: `${parallelism} ${group}`, ranks: Array.from({ length: size }, (_, at) => first + at * stride) };
    });
  });
}
