import { extent, largest, sumBy } from "../base/collections/lists.js";
import { countUpTo } from "../base/collections/sorted.js";
import { clip } from "../base/words.js";
import { binBySize } from "../results/size-bins.js";
import { completionsOf, describe, type FlowGroup, measuredFlows, ofFinished } from "../results/statistics.js";
import type { Results } from "../simulation/results.js";
import { curveOf } from "./downsample.js";
import type { FlowDistributions, SlowdownBin } from "./report-data.js";

const MAX_JOBS = 7;
const MAX_AUTOMATIC_BINS = 20;
const MAX_CHOSEN_BINS = 200;
/** With fewer, a bin's p99 is its maximum. */
const FLOWS_PER_BIN = 100;

/** Finished flows, a column per property. */
type Samples = Record<"bytes" | "fctUs" | "slowdown", Float64Array>;

/** The distributions of all jobs together, and of those with the most measured flows. */
export function flowDistributions(results: Results): FlowDistributions[] {
  const { sizeBins } = results.model.experiment.scenario.measure;
  const groups = results.jobs.map((job) => measuredFlows(results, job));
  const ofJob = (group: FlowGroup) => {
    const bins = sizeBins === 1 ? [] : binBySize(group, sizeBins);
    return seriesOf(clip(group.job.job.name), [group], bins.length <= MAX_CHOSEN_BINS ? bins : []);
  };
  if (groups.length === 1) return [ofJob(groups[0])];
  const counts = groups.map(({ rows }) => rows.length);
  const shown = largest(counts, MAX_JOBS).sort((a, b) => a - b);
  return [seriesOf("All jobs", groups, []), ...shown.map((job) => ofJob(groups[job]))];
}

/** `chosenBins` are those of stats.csv, if the scenario asks for any. */
function seriesOf(name: string, groups: readonly FlowGroup[], chosenBins: readonly FlowGroup[]): FlowDistributions {
  const samples = samplesOf(groups);
  const finished = samples.bytes.length;
  const bins = chosenBins.length > 1 ? chosenBins.map((bin) => samplesOf([bin])) : automaticBins(samples);
  const bySize = bins.filter(({ bytes }) => bytes.length > 0).map(describeBin);
  return {
    name,
    finished,
    unfinished: sumBy(groups, ({ rows }) => rows.length) - finished,
    fctUs: curveOf(samples.fctUs),
    slowdown: curveOf(samples.slowdown),
    bySize,
  };
}

function samplesOf(groups: readonly FlowGroup[]): Samples {
  return { bytes: ofFinished(groups, (_, { job }, row) => job.flows.bytes[row]), ...completionsOf(groups) };
}

type Bin = Omit<Samples, "fctUs">;

/** A bin for each size if there are few; otherwise about equally full bins, which never split a size. */
function automaticBins({ bytes, slowdown }: Samples): Bin[] {
  const sorted = bytes.toSorted();
  let edges = sorted.filter((size, index) => size !== sorted[index + 1]);
  if (edges.length > MAX_AUTOMATIC_BINS) {
    const wanted = Math.max(4, Math.min(MAX_AUTOMATIC_BINS, Math.floor(sorted.length / FLOWS_PER_BIN)));
    const lastOf = (bin: number) => sorted[Math.floor(((bin + 1) * sorted.length) / wanted) - 1];
    edges = Float64Array.from(new Set(Array.from({ length: wanted }, (_, bin) => lastOf(bin))));
  }
  const starts = [0, ...Array.from(edges, (edge) => countUpTo(sorted, edge))];
  const next = [...starts];
  const grouped = new Float64Array(slowdown.length);
  for (let flow = 0; flow < bytes.length; flow++) grouped[next[countUpTo(edges, bytes[flow] - 1)]++] = slowdown[flow];
  return Array.from(edges, (_, bin) => ({
    bytes: sorted.subarray(starts[bin], starts[bin + 1]),
    slowdown: grouped.subarray(starts[bin], starts[bin + 1]),
  }));
}

function describeBin({ bytes, slowdown }: Bin): SlowdownBin {
  const { count, p50, p95, p99 } = describe(slowdown);
  const [fromBytes, toBytes] = extent(bytes);
  return { fromBytes, toBytes, count, p50: Number(p50), p95: Number(p95), p99: Number(p99) };
}
