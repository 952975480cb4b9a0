/** The order in which each policy runs the rows of an AICB workload. */
import { communicatorOf, PARALLELISMS } from "../../workloads/parallel-groups.js";
import type { Work } from "../../workloads/ranks/schedule.js";
import { WorkBuilder } from "../../workloads/ranks/work-builder.js";
import { type AicbFile, PHASE_WORDS, PHASES, type Phase, type Policy, type Row } from "./file.js";

/** Two communicators of all ranks follow the parallel groups, so that activations do not queue behind gradients. */
const ALL_FOR_ACTIVATIONS = PARALLELISMS.length;
const ALL_FOR_GRADIENTS = PARALLELISMS.length + 1;
/** Updates after a collective that does not block must not hold up the next row. */
const BACKGROUND_PROCESSOR = 1;

/** Whether the policy divides the ranks into tensor-parallel and data-parallel groups. */
export const isHybrid = (policy: Policy): boolean => policy.startsWith("HYBRID") && !policy.includes("DLRM");

export interface AicbWork {
  readonly work: Work;
  /** Where the file has a collective that its policy never issues. */
  readonly unissued: readonly { readonly row: Row; readonly phase: Phase }[];
}

export function aicbWork(file: AicbFile): AicbWork {
  const step = new Step();
  ORDERS[file.policy](step, file);
  const unissued = PHASES.flatMap((phase) =>
    file.rows.filter((row) => row[phase].exchange && !step.issued[phase].has(row)).map((row) => ({ row, phase })),
  );
  return { work: step.builder.finish(), unissued };
}

class Step {
  readonly builder = new WorkBuilder();
  readonly issued = { forward: new Set<Row>(), inputGradient: new Set<Row>(), weightGradient: new Set<Row>() };
  /** What the next operation waits for. */
  private awaited: number[] = [];

  compute(row: Row, phase: Phase): void {
    const { computePs } = row[phase];
    if (computePs > 0) this.awaited = [this.follow(this.builder.compute(nameOf(row, phase), computePs))];
  }

  /** Starts the row's collective, if it has one, and returns what to `wait` for. */
  issue(row: Row, phase: Phase): number | undefined {
    const { exchange } = row[phase];
    if (!exchange) return undefined;
    this.issued[phase].add(row);
    const name = nameOf(row, phase);
    const communicator = exchange.group ? communicatorOf(exchange.group) : usualCommunicator(row.policy, phase);
    const collective = this.follow(this.builder.collective(name, exchange.kind, exchange.bytes, communicator));
    if (row.updatePs === 0) return collective;
    const update = this.builder.compute(`update after ${name}`, row.updatePs, BACKGROUND_PROCESSOR);
    this.builder.after(update, collective);
    return update;
  }

  wait(issued: number | undefined): void {
    if (issued !== undefined) this.awaited.push(issued);
  }

  /** Compute, and then a collective that blocks. */
  run(row: Row, phase: Phase): void {
    this.compute(row, phase);
    const issued = this.issue(row, phase);
    if (issued !== undefined) this.awaited = [issued];
  }

  weightGradient(row: Row): void {
    this.compute(row, "weightGradient");
    this.issue(row, "weightGradient");
  }

  private follow(operation: number): number {
    for (const earlier of this.awaited) this.builder.after(operation, earlier);
    return operation;
  }
}

const nameOf = (row: Row, phase: Phase): string => `${row.name} (${PHASE_WORDS[phase]}, line ${row.line})`;

function usualCommunicator(policy: Policy, phase: Phase): number {
  if (phase === "weightGradient") return isHybrid(policy) ? communicatorOf("DP") : ALL_FOR_GRADIENTS;
  return isHybrid(policy) ? communicatorOf("TP") : ALL_FOR_ACTIVATIONS;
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

const transformer: Order = (step, file) => {
  const { rows } = file;
  const checkpoints = recomputations(file);
  forwardPass(step, file);
  for (let at = rows.length - 1; at >= 0; at--) {
    if (checkpoints.has(at)) forwardPass(step, { rows: rows.slice(checkpoints.get(at), at) });
    step.run(rows[at], "inputGradient");
    step.weightGradient(rows[at]);
  }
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
