import { labelCell, numberCell, textCell } from "../../results/csv.js";
import { STATS_HEADER, statsLine } from "../../results/tables.js";
import { FIGURES, type SweepRecord, type SweepRunRecord } from "./records.js";

const SWEEP_HEADER = [
  "status",
  ...FIGURES.map(({ column }) => column),
  "unfinished",
  "folder",
  "error",
  "fabricsim_build",
].join();

/** Names that an axis cannot have. */
export const RESULT_COLUMNS = `seed,${SWEEP_HEADER},${STATS_HEADER}`.split(",");

/** A table with the axes and the seed in front. It comes in lines, since it can be longer than a string may be. */
function* byRun({ axes, runs }: SweepRecord, header: string, linesOf: (run: SweepRunRecord) => string[]) {
  yield `${[...axes.map(({ name }) => textCell(name)), "seed", header].join()}\n`;
  for (const run of runs) {
    const front = [...run.labels.map(labelCell), run.seed].join();
    for (const line of linesOf(run)) yield `${front},${line}\n`;
  }
}

export function sweepCsv(sweep: SweepRecord): Iterable<string> {
  return byRun(sweep, SWEEP_HEADER, ({ status, summary, folder, error, build }) => {
    const figures = FIGURES.map(({ of }) => summary && of(summary));
    const unfinished = summary && summary.flows.total - summary.flows.finished;
    const numbers = [...figures, unfinished].map(numberCell);
    return [[status, ...numbers, summary ? folder : "", error ? textCell(error) : "", textCell(build ?? "")].join()];
  });
}

export function sweepStatsCsv(sweep: SweepRecord): Iterable<string> {
  return byRun(sweep, STATS_HEADER, ({ stats }) => stats.map(statsLine));
}
