/** The order in which each policy runs the rows of an AICB workload. */
import { passesOf } from "../../workloads/training/pipeline.js";
import { type AicbFile, PHASES, type Policy } from "./file.js";
import { type Layout, type Piece, whole } from "./layout.js";
import type { Step } from "./step.js";

/** The whole step of a workload without a pipeline. */
export function runRows(step: Step, file: AicbFile): void {
  ORDERS[file.policy](step, file);
}

export interface Stage {
  readonly stage: number;
  /** In each stage. */
  readonly ranks: number;
  /** What a rank sends to the next stage after a pass. */
  readonly bytes: number;
}

export function runStage(step: Step, file: AicbFile, { opening, pieces, closing }: Layout, own: Stage): void {
  const { builder } = step;
  const { forward, backward } = transformerPasses(step, file);
  const pipeline = { stages: file.pp, microBatches: pieces.length, chunks: pieces[0].length };
  forward(opening);
  for (const { direction, microBatch, chunk, from, to } of passesOf(pipeline, own.stage)) {
    const piece = pieces[microBatch][chunk];
    const name = `${direction} pass ${microBatch}${pipeline.chunks > 1 ? `, chunk ${chunk}` : ""}`;
    // Two interleaved stages send each other both activations and gradients.
    const tag = direction === "forward" ? 0 : 1;
    const talks = direction === "forward" || !file.isInference;
    const send = () => {
      if (talks && to !== undefined) step.block(builder.send(name, to * own.ranks, own.bytes, { tag, buffered: true }));
    };
    if (talks && from !== undefined) step.block(builder.receive(name, from * own.ranks, own.bytes, tag));
    (direction === "forward" ? forward : backward)(piece, send);
  }
  forward(closing);
  backward(closing);
  backward(opening);
}

type Order = (step: Step, file: AicbFile) => void;

function forwardPass(step: Step, { rows }: Pick<AicbFile, "rows">): void {
  for (const row of rows) step.run(row, "forward");
}

/** By the row before whose gradients it happens: the checkpoint from which the forward pass runs again. */
export function recomputations({ policy, checkpoints, recomputeAt }: AicbFile): Map<number, number> {
  if (policy !== "HYBRID_TRANSFORMER_FWD_IN_BCKWD") return new Map();
  let nearest = 0;
  return new Map(
    recomputeAt.map((row) => {
      while (checkpoints[nearest + 1] <= row) nearest++;
      return [row, checkpoints[nearest]];
    }),
  );
}

/** Each calls `handOn` when the piece's output is ready: going backward, that is before its last weight gradient. */
function transformerPasses(step: Step, file: AicbFile) {
  const { rows } = file;
  const checkpoints = recomputations(file);
  return {
    forward(piece: Piece, handOn?: () => void): void {
      step.part = piece;
      forwardPass(step, { rows: rows.slice(piece.from, piece.to) });
      handOn?.();
    },
    backward(piece: Piece, handOn?: () => void): void {
      step.part = piece;
      for (let at = piece.to - 1; at >= piece.from; at--) {
        if (checkpoints.has(at)) forwardPass(step, { rows: rows.slice(checkpoints.get(at), at) });
        step.run(rows[at], "inputGradient");
        if (at === piece.from) handOn?.();
        step.weightGradient(rows[at]);
      }
    },
  };
}

const transformer: Order = (step, file) => {
  const { forward, backward } = transformerPasses(step, file);
  for (const pass of [forward, backward]) pass(whole(0, file.rows.length));
};

/** A row's input-gradient collective overlaps its weight-gradient compute. */
const overlapped: Order = (step, file) => {
  forwardPass(step, file);
  for (const row of file.rows.toReversed()) {
    step.compute(row, "inputGradient");
    const issued = row === file.rows[0] ? undefined : step.issue(row, "inputGradient");
    if (file.policy === "MODEL") step.compute(row, "weightGradient");
    else step.weightGradient(row);
    step.wait(issued);
  }
};

const dataParallel: Order = (step, { rows }) => {
  for (const row of rows) step.compute(row, "forward");
  for (const row of rows.toReversed()) {
    step.weightGradient(row);
    if (row !== rows[0]) step.compute(row, "inputGradient");
  }
};

/** The first row is the embedding, whose collectives overlap the bottom layers. */
const dlrm: Order = (step, { rows, lastBottomRow }) => {
  let embedding: number | undefined;
  rows.forEach((row, at) => {
    step.compute(row, "forward");
    if (at === 0) embedding = step.issue(row, "forward");
    if (at === lastBottomRow) step.wait(embedding);
  });
  for (let at = rows.length - 1; at >= 0; at--) {
    step.weightGradient(rows[at]);
    if (at > 0) step.compute(rows[at], "inputGradient");
    if (at === lastBottomRow + 1) step.issue(rows[0], "inputGradient");
  }
};

const oneByOne: Order = (step, { rows }) => {
  for (const row of rows) for (const phase of PHASES) step.run(row, phase);
};

const ORDERS: Record<Policy, Order> = {
  HYBRID_TRANSFORMER_FWD_IN_BCKWD: transformer,
  HYBRID_TRANSFORMER: transformer,
  HYBRID_DATA_MODEL: overlapped,
  HYBRID_MODEL_DATA: overlapped,
  HYBRID_CUSTOMIZED: overlapped,
  MODEL: overlapped,
  HYBRID_DLRM: dlrm,
  HYBRID_DLRM_ENHANCED: dlrm,
  DISTRIBUTED_INFERENCE: forwardPass,
  DATA: dataParallel,
  MICRO: oneByOne,
};
