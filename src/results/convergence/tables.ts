import type { Results } from "../../simulation/results.js";
import type { Convergence, FairnessRecord, SettlingRecord } from "../records.js";
import { describe, rounded, toUs } from "../statistics.js";
import { type Fairness, phasesOf } from "./phases.js";

export function settlingRecords(results: Results): SettlingRecord[] {
  return phasesOf(results).map(({ fromPs, toPs, flows, joined, left, settlingPs, windowPs }) => ({
    fromUs: toUs(fromPs),
    toUs: toUs(toPs),
    flows,
    joined,
    left,
    settlingUs: settlingPs === undefined ? null : toUs(settlingPs),
    windowUs: toUs(windowPs),
  }));
}

export function fairnessRecords(results: Results): FairnessRecord[] {
  return phasesOf(results).flatMap(({ flows, windows }) =>
    windows.map(({ fromPs, toPs, jain, utilization }) => ({
      fromUs: toUs(fromPs),
      toUs: toUs(toPs),
      flows,
      jain: rounded(jain),
      utilization: rounded(utilization),
    })),
  );
}

export function* settlingCsv(results: Results): Iterable<string> {
  yield "from_us,to_us,flows,joined,left,settling_us,window_us\n";
  for (const record of settlingRecords(results)) yield `${Object.values(record).join()}\n`;
}

export function* fairnessCsv(results: Results): Iterable<string> {
  yield "from_us,to_us,flows,jain,utilization\n";
  for (const record of fairnessRecords(results)) yield `${Object.values(record).join()}\n`;
}

/** A phase that never settled counts with its whole length: leaving it out would understate the mean. */
export function convergenceOf(results: Results): Convergence | null {
  const phases = phasesOf(results);
  if (phases.length === 0) return null;
  const timesUs = Float64Array.from(phases, (phase) => toUs(phase.settlingPs ?? phase.toPs - phase.fromPs));
  const { mean, p50, p99, max } = describe(timesUs);
  const windows = phases.flatMap((phase) => phase.windows);
  const overTime = (value: (window: Fairness) => number) =>
    windows.reduce((sum, window) => sum + value(window) * (window.toPs - window.fromPs), 0);
  const totalPs = overTime(() => 1);
  return {
    phases: phases.length,
    unsettled: phases.filter(({ settlingPs }) => settlingPs === undefined).length,
    settlingUs: { mean, p50, p99, max },
    jain: rounded(overTime(({ jain }) => jain) / totalPs),
    utilization: rounded(overTime(({ utilization }) => utilization) / totalPs),
  };
}
