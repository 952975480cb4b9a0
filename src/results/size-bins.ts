import { countUpTo } from "../base/collections/sorted.js";
import { type Quantity, toBytes } from "../base/settings/schema.js";
import type { FlowGroup } from "./statistics.js";

interface SizeBin extends FlowGroup {
  /** Absent where a bin is empty or has no upper edge. */
  readonly fromBytes?: number;
  readonly toBytes?: number;
}

export function binBySize(group: FlowGroup, bins: number | readonly Quantity[]): SizeBin[] {
  return typeof bins === "number" ? equallyFull(group, bins) : betweenEdges(group, bins.map(toBytes));
}

/** Each bin is labelled with its smallest and largest size. */
function equallyFull({ job, rows }: FlowGroup, wanted: number): SizeBin[] {
  if (rows.length === 0) return [{ job, rows }];
  const { bytes } = job.job.flows;
  const bins = Math.min(wanted, rows.length);
  const sorted = bins === 1 ? rows : rows.toSorted((a, b) => bytes[a] - bytes[b] || a - b);
  return Array.from({ length: bins }, (_, bin) => {
    const own = sorted.subarray(Math.floor((bin * rows.length) / bins), Math.floor(((bin + 1) * rows.length) / bins));
    const fromBytes = own.reduce((least, row) => Math.min(least, bytes[row]), Number.POSITIVE_INFINITY);
    return { job, rows: own, fromBytes, toBytes: own.reduce((most, row) => Math.max(most, bytes[row]), 0) };
  });
}

/** A bin holds the sizes from its lower edge up to, but not including, its upper one. The two outer ones may be left out. */
function betweenEdges({ job, rows }: FlowGroup, edges: readonly number[]): SizeBin[] {
  const { bytes } = job.job.flows;
  const members = Array.from({ length: edges.length + 1 }, (): number[] => []);
  for (const row of rows) members[countUpTo(edges, bytes[row])].push(row);
  return members
    .map((own, bin) => ({ job, rows: Int32Array.from(own), fromBytes: edges[bin - 1] ?? 0, toBytes: edges.at(bin) }))
    .filter((bin, index) => bin.rows.length > 0 || (index > 0 && index < edges.length));
}
