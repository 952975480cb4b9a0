/** An AICB or SimAI workload as a trace: its facts, and its work laid out on a job's ranks. */

import type { Warn } from "../../base/settings/errors.js";
import { formatCount, PS_PER_NS } from "../../base/settings/units.js";
import {
  type Communicator,
  type Dialect,
  everyRank,
  type Trace,
  type TraceFacts,
} from "../../workloads/ranks/schedule.js";
import { type Degrees, parallelGroups } from "../../workloads/training/parallel-groups.js";
import { Place } from "../text/place.js";
import { dialectOf } from "./dialect.js";
import { type AicbFile, PHASE_WORDS, PHASES, parseAicbFile, type Row } from "./file.js";
import { layoutOf } from "./layout.js";
import { type GatheredBytes, isHybrid, Step } from "./step.js";
import { recomputations, runRows, runStage } from "./work.js";

export { looksLikeAicb } from "./file.js";

/** With one checkpoint, their number grows as the square of the rows. */
const MAX_RECOMPUTED_ROWS = 1_000_000;

export function parseAicb(path: string, text: string, warn: Warn): Trace {
  const file = parseAicbFile(path, text, warn);
  const header = new Place(path, file.headerLine);
  const recomputed = [...recomputations(file)].reduce((sum, [row, checkpoint]) => sum + row - checkpoint, 0);
  if (recomputed > MAX_RECOMPUTED_ROWS) {
    const limit = `more than the limit of ${formatCount(MAX_RECOMPUTED_ROWS)}`;
    throw header.error(`These checkpoints make ${formatCount(recomputed)} rows run again, ${limit}.`);
  }
  warnOfUnused(file, header, warn);
  const layout = file.pp > 1 && file.rows.length > 0 ? layoutOf(file, recomputed, header) : undefined;
  if (layout && layout.pieces[0][0].shares > 1) {
    const parts = `${file.microBatches || 1} micro-batches (ga) of ${file.chunks || 1} layers (vpp)`;
    warn(header.note(`The rows do not repeat as ${parts}, so each row is divided evenly among them.`));
  }
  if (layout && !file.stageBytes) warn(header.note("With no pp_comm, the messages between stages are empty."));

  const schedule: Trace["schedule"] = (ranks, { dialect = dialectOf(file) }) => {
    const degrees = degreesOf(file, ranks, header, warn);
    const communicators = [...parallelGroups(degrees), everyRank(ranks), everyRank(ranks)];
    const own = { ranks: ranks / file.pp, bytes: sentBytes(file, degrees.tp) };
    const stages = Array.from({ length: file.pp }, (_, stage) => {
      const step = new Step(gatheredBytes(dialect, communicators, header));
      if (layout) runStage(step, file, layout, { ...own, stage });
      else runRows(step, file);
      return step.builder.finish();
    });
    return { works: Array.from({ length: ranks }, (_, rank) => stages[Math.floor(rank / own.ranks)]), communicators };
  };
  return { format: "aicb", ranks: file.gpus, facts: factsOf(file), takes: ["dialect"], schedule };
}

/** What the file holds, and its policy never uses in ASTRA-sim or SimAI either. */
function warnOfUnused(file: AicbFile, header: Place, warn: Warn): void {
  const { policy, rows, tp = 1, recomputeAt } = file;
  const step = new Step((bytes) => bytes);
  runRows(step, file);
  const unissued = PHASES.flatMap((phase) =>
    rows.filter((row) => row[phase].exchange && !step.issued[phase].has(row)).map((row) => ({ row, phase })),
  );
  if (unissued.length > 0) {
    const [{ row, phase }] = unissued;
    const others = unissued.length > 1 ? `, nor ${formatCount(unissued.length - 1)} more` : "";
    warn(header.note(`${policy} does not issue this ${PHASE_WORDS[phase]} collective${others}.`, row.line));
  }
  if (tp > 1 && !isHybrid(policy)) warn(header.note(`${policy} does not divide ranks by model_parallel_NPU_group.`));
  if (recomputeAt.length > recomputations(file).size) warn(header.note(`${policy} does not use checkpoints.`));
}

function gatheredBytes(dialect: Dialect | undefined, groups: readonly Communicator[], header: Place): GatheredBytes {
  return (bytes, communicator, { line }) => {
    const ranks = groups[communicator][0].ranks.length;
    if (dialect === "simai" || ranks === 1 || bytes === 0) return bytes;
    if (dialect === "astra-sim") return bytes * ranks;
    const doubt = "This all-gather's size is the gathered result in SimAI, but one rank's input in ASTRA-sim 1";
    const remedy = "Give the workload dialect: simai or dialect: astra-sim.";
    throw header.error(`${doubt}, and nothing shows which the file is for. ${remedy}`, line);
  };
}

/**
 * Each rank of a tensor-parallel group sends its slice of an activation. `pp_comm` is the whole, except that AICB writes
 * the slice under sequence parallelism, where a layer ends by scattering the whole.
 */
function sentBytes({ stageBytes = 0, rows }: AicbFile, tp: number): number {
  const scatters = (bytes: number) =>
    rows.some(({ forward: { exchange } }) => exchange?.word === "REDUCESCATTER" && exchange.bytes === bytes);
  return scatters(stageBytes * tp) && !scatters(stageBytes) ? stageBytes : Math.ceil(stageBytes / tp);
}

/** Whether the row has a collective that one tensor-parallel group of all ranks would leave without peers. */
function needsReplicas(row: Row, { policy }: AicbFile): boolean {
  const phases = row.policy === "HYBRID_MODEL_DATA" && policy !== row.policy ? PHASES : (["weightGradient"] as const);
  return isHybrid(row.policy) && phases.some((phase) => row[phase].exchange !== undefined);
}

function degreesOf(file: AicbFile, ranks: number, header: Place, warn: Warn): Degrees {
  const { policy, pp } = file;
  if (file.tp === undefined && ranks > pp && file.rows.some((row) => needsReplicas(row, file))) {
    const doubt = `${policy} divides the ranks into model-parallel and data-parallel groups, but their size is not given.`;
    throw header.error(`${doubt} Add model_parallel_NPU_group: N to this line.`);
  }
  const tp = file.tp ?? (isHybrid(policy) ? Math.ceil(ranks / pp) : 1);
  const dp = ranks / (tp * pp);
  if (!Number.isInteger(dp)) {
    const needed = `a multiple of ${tp * pp} ranks (model_parallel_NPU_group ${tp} x pp ${pp})`;
    throw header.error(`This workload needs ${needed}, but the job has ${formatCount(ranks)}.`);
  }
  const hasExperts = file.rows.some((row) => PHASES.some((phase) => row[phase].exchange?.group));
  const ep = hasExperts ? file.ep : 1;
  if ((dp * tp) % ep !== 0) throw header.error(`ep is ${ep}, which does not divide the ${dp * tp} ranks of a stage.`);
  if (dp % ep !== 0) {
    warn(
      header.note(`ep ${ep} does not divide the data-parallel degree ${dp}, so expert groups are consecutive ranks.`),
    );
  }
  // This policy's replicas take the groups of consecutive ranks, whose size is `tp`.
  return policy === "HYBRID_MODEL_DATA" ? { dp: tp, tp: dp, pp, ep } : { dp, tp, pp, ep };
}

function factsOf(file: AicbFile): TraceFacts {
  const { policy, rows, tp, ep, pp, gpus, microBatches, chunks, stageBytes } = file;
  const perRank: Record<string, number> = {};
  const add = (key: string, amount: number) => {
    perRank[key] = (perRank[key] ?? 0) + amount;
  };
  let [collectives, collectiveBytes] = [0, 0];
  for (const phase of PHASES) {
    add(`${phase}.computeNs`, rows.reduce((sum, row) => sum + row[phase].computePs, 0) / PS_PER_NS);
    for (const { exchange } of rows.map((row) => row[phase])) {
      if (!exchange) continue;
      collectives++;
      collectiveBytes += exchange.bytes;
      add(`${phase}.${exchange.word}.count`, 1);
      add(`${phase}.${exchange.word}.bytes`, exchange.bytes);
    }
  }
  const counted = gpus ?? tp ?? 1;
  const smallestJob = counted === 1 ? "one rank" : `one tensor-parallel group of ${counted} ranks`;
  const given = Object.entries({ dialect: dialectOf(file), tp, ep, pp, microBatches, chunks, stageBytes }).filter(
    ([, value]) => value !== undefined,
  );
  return {
    sends: 0,
    sendBytes: 0,
    collectives: collectives * counted,
    ...(gpus === undefined && { countedFor: smallestJob }),
    policy,
    ...Object.fromEntries(given),
    rows: rows.length,
    collectivesPerRank: collectives,
    collectiveBytesPerRank: collectiveBytes,
    ...perRank,
  };
}
