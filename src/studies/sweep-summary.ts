import { columns, MAX_ROWS } from "../report/columns.js";
import { meanOf } from "../report/lists.js";
import type { SweepRecord } from "../report/sweep-record.js";
import { byCombination, FIGURES } from "../report/sweep-runs.js";
import { clip, counted, figure } from "../report/words.js";

const MAX_LABEL_CHARACTERS = 48;

const shortened = (label: string) => clip(label, MAX_LABEL_CHARACTERS);

/** Means over seeds, for the terminal. Only complete runs count: the others leave out their slowest flows. */
export function sweepSummary({ axes, runs }: SweepRecord, reused: number): string {
  const groups = byCombination(runs);
  const figures = FIGURES.flatMap(({ heading, of }) =>
    heading && runs.some(({ summary }) => summary && of(summary) !== null) ? [{ heading, of }] : [],
  );
  const rows = groups.slice(0, MAX_ROWS).map((group) => {
    const complete = group.flatMap(({ status, summary }) => (status === "complete" && summary ? [summary] : []));
    const means = figures.map(({ of }) => {
      const values = complete.flatMap((summary) => of(summary) ?? []);
      return values.length === 0 ? "-" : figure(meanOf(values));
    });
    const seeds = complete.length === group.length ? String(group.length) : `${complete.length} of ${group.length}`;
    return [...group[0].labels.map(shortened), seeds, ...means];
  });
  const header = [...axes.map(({ name }) => shortened(name)), "seeds", ...figures.map(({ heading }) => heading)];
  const table = columns([header, ...rows], [...header.keys()].slice(axes.length));
  const more = groups.length > rows.length ? `\n... and ${groups.length - rows.length} more in sweep.csv` : "";

  const tally = (["complete", "incomplete", "failed"] as const).flatMap((wanted) => {
    const count = runs.filter(({ status }) => status === wanted).length;
    return count > 0 ? [`${count} ${wanted}`] : [];
  });
  const heading = `${counted(runs.length, "run")}: ${tally.join(", ")}; ${reused} reused`;
  return `${heading}\n\nMeans over the seeds of complete runs:\n${table}${more}`;
}
