/** An AICB or SimAI workload as a trace: its facts, and its work laid out on a job's ranks. */

import type { Warn } from "../../settings/errors.js";
import { formatCount, PS_PER_NS } from "../../settings/units.js";
import { type Degrees, parallelGroups } from "../../workloads/parallel-groups.js";
import { everyRank, type Schedule, type Trace, type TraceFacts } from "../../workloads/ranks/schedule.js";
import { Place } from "../text/place.js";
import { type AicbFile, PHASE_WORDS, PHASES, parseAicbFile } from "./file.js";
import { aicbWork, isHybrid, recomputations } from "./work.js";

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
  const { work, unissued } = aicbWork(file);
  if (unissued.length > 0) {
    const [{ row, phase }] = unissued;
    const others = unissued.length > 1 ? `, nor ${formatCount(unissued.length - 1)} more` : "";
    warn(header.note(`${file.policy} does not issue this ${PHASE_WORDS[phase]} collective${others}.`, row.line));
  }
  if (file.pp > 1) {
    const lost = "Messages between stages (pp_comm) and the pipeline's bubble are not simulated";
    warn(header.note(`The ${file.pp} pipeline stages each replay the rows, side by side. ${lost}.`));
  }
  if (isHybrid(file.policy) && file.tp === undefined) {
    const fix = "Add model_parallel_NPU_group: N to this line to divide them.";
    warn(header.note(`All ranks form one tensor-parallel group, which leaves no data parallelism. ${fix}`));
  }
  const schedule = (ranks: number): Schedule => ({
    works: new Array(ranks).fill(work),
    communicators: [...parallelGroups(degreesOf(file, ranks, header, warn)), everyRank(ranks), everyRank(ranks)],
  });
  return { format: "aicb", ranks: file.gpus, facts: factsOf(file), takes: [], schedule };
}

function degreesOf(file: AicbFile, ranks: number, header: Place, warn: Warn): Degrees {
  const { pp } = file;
  const tp = file.tp ?? (isHybrid(file.policy) ? Math.ceil(ranks / pp) : 1);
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
  return { dp, tp, pp, ep };
}

function factsOf({ policy, rows, tp, ep, pp, gpus, microBatches, stageBytes }: AicbFile): TraceFacts {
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
  const given = Object.entries({ tp, ep, pp, microBatches, stageBytes }).filter(([, value]) => value !== undefined);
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
