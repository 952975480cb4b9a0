import { aboutBytes, figure } from "../../base/words.js";
import type { FabricData, LinkMetric } from "../report-data.js";
import { showShare, showUs } from "./units.js";

export const METRICS: Record<LinkMetric, { name: string; show: (value: number) => string }> = {
  utilization: { name: "Utilization", show: showShare },
  peakQueueBytes: { name: "Peak queue", show: aboutBytes },
  pausedUs: { name: "Time paused", show: showUs },
  marks: { name: "Marks", show: figure },
  drops: { name: "Drops", show: figure },
  trims: { name: "Trims", show: figure },
};

export const hottestFirst = ({ links }: FabricData, metric: LinkMetric) =>
  links.toSorted((a, b) => b[metric] - a[metric]);
