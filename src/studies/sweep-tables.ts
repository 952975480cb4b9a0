import { numberCell, textCell } from "../report/csv.js";
import type { Summary } from "../report/records.js";
import type { SweepRecord, SweepRunRecord } from "../report/sweep-record.js";
import { STATS_HEADER, statsLine } from "../report/tables.js";

/** The figures by which runs are compared, with their names in sweep.csv and in the terminal. */
export const FIGURES: readonly { column: string; heading: string; of(summary: Summary): number | null }[] = [
  { column: "fct_mean_us", heading: "mean FCT (us)", of: ({ flows }) => flows.fctUs.mean },
  { column: "fct_p99_us", heading: "p99 FCT (us)", of: ({ flows }) => flows.fctUs.p99 },
  { column: "slowdown_p99", heading: "p99 slowdown", of: ({ flows }) => flows.slowdown.p99 },
  { column: "duration_us", heading: "duration (us)", of: ({ durationUs }) => durationUs },
];

const SWEEP_HEADER = ["status", ...FIGURES.map(({ column }) => column), "unfinished", "folder", "error"].join();

/** Names that an axis cannot have. */
export const RESULT_COLUMNS = `seed,${SWEEP_HEADER},${STATS_HEADER}`.split(",");

/** As text, a negative number would be guarded like a formula. */
function labelCell(label: string): string {
  return /^-?\d+(\.\d+)?(e[+-]\d+)?$/.test(label) ? label : textCell(label);
}

/** A table with the axes and the seed in front. */
function byRun({ axes, runs }: SweepRecord, header: string, linesOf: (run: SweepRunRecord) => string[]): string {
  const rows = runs.map((run) => {
    const front = [...run.labels.map(labelCell), run.seed].join();
    return linesOf(run).reduce((text, line) => `${text}${front},${line}\n`, "");
  });
  return `${[...axes.map(({ name }) => textCell(name)), "seed", header].join()}\n${rows.join("")}`;
}

export function sweepCsv(sweep: SweepRecord): string {
  return byRun(sweep, SWEEP_HEADER, ({ status, summary, folder, error }) => {
    const figures = FIGURES.map(({ of }) => summary && of(summary));
    const unfinished = summary && summary.flows.total - summary.flows.finished;
    const numbers = [...figures, unfinished].map(numberCell);
    return [[status, ...numbers, summary ? folder : "", error ? textCell(error) : ""].join()];
  });
}

export function sweepStatsCsv(sweep: SweepRecord): string {
  return byRun(sweep, STATS_HEADER, ({ stats }) => stats.map(statsLine));
}
