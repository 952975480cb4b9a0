import * as Plot from "@observablehq/plot";
import { extent } from "../../base/collections/lists.js";
import { aboutBytes, counted, figure } from "../../base/words.js";
import type { JobSummary, StepSummary } from "../../results/records.js";
import { axisLines, chart, FULL_WIDTH, rowLayout, tips } from "./chart.js";
import { type Child, element, note, section, table } from "./dom.js";
import { figureCard } from "./figure.js";
import { lineLegend, lineStyle } from "./legend.js";
import { exactly, showShare, showUs, unitOfUs } from "./units.js";

type SteppedJob = JobSummary & { readonly step: StepSummary };

const MAX_JOBS = 16;
const MAX_PATHS = 4;
const PARTS = {
  computeUs: "Compute",
  overlappedUs: "Overlapped",
  exposedUs: "Exposed communication",
  idleUs: "Not yet started, or finished",
} as const;
const PART_STYLES = [0, 2, 1, 7];

export function stepSections(all: readonly JobSummary[]): Child[] {
  const jobs = all.filter((job): job is SteppedJob => job.step !== null && job.durationUs > 0);
  const longest = [...jobs].sort((a, b) => b.durationUs - a.durationUs).slice(0, MAX_PATHS);
  return [jobs.length > 0 && stepFigure(jobs), collectives(all), ...longest.map(criticalPath)];
}

function stepFigure(all: readonly SteppedJob[]): HTMLElement {
  return figureCard("Where a step's time goes", () => {
    const jobs = all.slice(0, MAX_JOBS);
    const unit = unitOfUs(extent(jobs.map(({ step }) => step.durationUs))[1]);
    const keys = Object.keys(PARTS) as (keyof typeof PARTS)[];
    const colours = PART_STYLES.map((style) => lineStyle(style).colour);
    const bars = jobs.flatMap(({ name, step }, row) =>
      keys.flatMap((key, part) => {
        const x1 = keys.slice(0, part).reduce((sum, before) => sum + step[before], 0) / unit.size;
        const x2 = x1 + step[key] / unit.size;
        const tip = `${name}\n${PARTS[key]}: ${showUs(step[key])}\n${showShare(step[key] / step.durationUs)} of a step`;
        return step[key] > 0 ? [{ x1, x2, x: (x1 + x2) / 2, y: row + 0.5, fill: colours[part], tip }] : [];
      }),
    );
    const layout = rowLayout(jobs, { label: `Time in a step (${unit.name})`, tickFormat: exactly }, 36);
    const rects = Plot.rect(bars, {
      x1: "x1",
      x2: "x2",
      y1: ({ y }) => y - 0.35,
      y2: ({ y }) => y + 0.35,
      fill: "fill",
      stroke: "white",
    });
    const legend = keys.map((key, part) => ({ name: PARTS[key], colour: colours[part], symbol: "square" as const }));
    return {
      content: chart(
        { ...layout, marks: [rects, axisLines(), tips(bars, { maxRadius: 600 })] },
        lineLegend(legend, layout.marginLeft, FULL_WIDTH),
      ),
      caption: [
        "Means over ranks and iterations. Exposed communication is all the time in which a rank waits and does not compute.",
        all.length > jobs.length && `The first ${jobs.length} of ${counted(all.length, "job")}.`,
      ],
    };
  });
}

function collectives(jobs: readonly JobSummary[]): Child {
  const head = ["Job", "Collective", "Buffer", "Ranks", "Count", "Mean time", "Algorithm GB/s", "Bus GB/s"];
  const rows = jobs.flatMap(({ name, collectives: own }) =>
    own.map((one) => [
      name,
      one.usesNvLink ? `${one.kind}, with NVLink` : one.kind,
      aboutBytes(one.bytes),
      ...[one.ranks, one.count].map(figure),
      showUs(one.meanUs),
      ...[one.algorithmGBps, one.busGBps].map(figure),
    ]),
  );
  const remark =
    "The costliest of each job, from the first rank's start to the last one's end. Only with NVLink, or sums in switches, can bus bandwidth exceed a host's link rate.";
  return rows.length > 0 && section("Collectives", table(head, rows, 2), note(remark));
}

function criticalPath({ name, durationUs, step: { criticalPath: path } }: SteppedJob): HTMLElement {
  const share = (us: number) => `${showUs(us)} (${showShare(us / durationUs)})`;
  const ranks = path.ranks.map((own) => [
    `${own.rank} (${own.host})`,
    ...[own.delayUs, own.computeUs, own.communicationUs].map((us) => (us > 0 ? showUs(us) : "–")),
  ]);
  const links = path.links.map(({ from, to, communicationUs }) => [`${from} → ${to}`, share(communicationUs)]);
  return element(
    "div",
    "pairs",
    section(
      `Critical path of ${name}: ranks`,
      table(["Rank", "Late start", "Compute", "Its messages"], ranks, 1),
      note(`In all, compute is ${share(path.computeUs)} and messages are ${share(path.communicationUs)}.`),
    ),
    links.length > 0 &&
      section(
        `Critical path of ${name}: links`,
        table(["Link", "Messages"], links, 1),
        note("A message counts for the link of its path that was busiest over the run."),
      ),
  );
}
