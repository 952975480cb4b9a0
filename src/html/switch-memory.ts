import type { Results } from "../simulation/results.js";
import { sixDigits } from "./downsample.js";
import type { TimeTable } from "./report-data.js";

const MAX_PERIODS = 256;
const MAX_SWITCHES = 3;

/** The occupied slots of the fullest switches, and the borrowed ones where there are any. */
export function memoryData({ model, memory, endPs }: Results): TimeTable | undefined {
  const switches = model.aggregation?.switches ?? [];
  if (!memory?.values.some((slots) => slots > 0)) return undefined;
  const { count, fromPs, intervalPs, values } = memory;
  const stride = Math.ceil(count / MAX_PERIODS);
  const firsts = Array.from({ length: Math.ceil(count / stride) }, (_, period) => period * stride);
  const meansOf = (column: number) =>
    firsts.map((first) => {
      const end = Math.min(count, first + stride);
      let sum = 0;
      for (let sample = first; sample < end; sample++) sum += values[2 * sample * switches.length + column];
      return sixDigits(sum / (end - first));
    });
  const all = switches.map((node, at) => {
    const occupied = meansOf(2 * at);
    return { at, name: model.experiment.topology.nodes[node].name, occupied, total: occupied.reduce((a, b) => a + b) };
  });
  const fullest = all.sort((a, b) => b.total - a.total).slice(0, MAX_SWITCHES);
  const series = fullest.flatMap(({ at, name, occupied }) => {
    const borrowed = meansOf(2 * at + 1);
    return [
      { name, values: occupied },
      ...(borrowed.some(Boolean) ? [{ name: `${name}, borrowed`, values: borrowed }] : []),
    ];
  });
  const edgesPs = firsts.map((first) => fromPs + first * intervalPs);
  return {
    edgesPs: [...edgesPs, Math.max(endPs, edgesPs[edgesPs.length - 1] + 1)],
    series,
    candidates: switches.length,
  };
}
