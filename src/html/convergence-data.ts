import { meanOf, sumBy } from "../base/collections/lists.js";
import { type Fairness, phasesOf } from "../results/convergence/phases.js";
import { settlingRecords } from "../results/convergence/tables.js";
import type { Results } from "../simulation/results.js";
import { sixDigits } from "./downsample.js";
import type { ConvergenceData } from "./report-data.js";

const MAX_POINTS = 400;
const MAX_PHASES = 400;

export function convergenceData(results: Results): ConvergenceData | undefined {
  const phases = phasesOf(results).slice(0, MAX_PHASES);
  if (phases.length === 0) return undefined;
  const stride = Math.ceil(sumBy(phases, ({ windows }) => windows.length) / MAX_POINTS);
  const { jain, utilization, share } = results.model.experiment.scenario.measure.convergence;
  return {
    least: { jain, utilization, share },
    phaseCount: phasesOf(results).length,
    phases: settlingRecords(results).slice(0, MAX_PHASES),
    curves: phases.map(({ windows }) =>
      Array.from({ length: Math.ceil(windows.length / stride) }, (_, point) =>
        merged(windows.slice(point * stride, (point + 1) * stride)),
      ),
    ),
  };
}

function merged(windows: readonly Fairness[]): Omit<Fairness, "share"> {
  const mean = (key: keyof Fairness) => sixDigits(meanOf(windows.map((window) => window[key])));
  const { toPs } = windows[windows.length - 1];
  return { fromPs: windows[0].fromPs, toPs, jain: mean("jain"), utilization: mean("utilization") };
}
