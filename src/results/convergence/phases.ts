import { BIT_PS } from "../../base/settings/units.js";
import type { SampleTable } from "../../fabric/samples.js";
import type { ConvergenceSetup } from "../../packet/recorders/convergence.js";
import type { Results } from "../../simulation/results.js";
import { type Demand, FairRates } from "./fair-rates.js";

/** How flows' rates compare with their fair ones, over a period. */
export interface Fairness {
  readonly fromPs: number;
  readonly toPs: number;
  readonly jain: number;
  readonly utilization: number;
  /** The lowest of any flow's rate over its fair one. */
  readonly share: number;
}

/** A time in which no flow starts or ends, long enough to judge. */
interface Phase {
  readonly fromPs: number;
  readonly toPs: number;
  readonly flows: number;
  /** Since the phase before. */
  readonly joined: number;
  readonly left: number;
  /** From its start; undefined if rates had not settled by its end. */
  readonly settlingPs: number | undefined;
  readonly windowPs: number;
  /** Windows that lie end to end. */
  readonly windows: readonly Fairness[];
}

/** With fewer, the slowest flow's rate is mostly rounding. */
const PACKETS_PER_WINDOW = 10;

const known = new WeakMap<Results, Phase[]>();

export function phasesOf(results: Results): readonly Phase[] {
  const { model, progress } = results;
  if (!model.progress || !progress || model.progress.firstFaultPs < results.endPs) return [];
  if (!known.has(results)) known.set(results, findPhases(results, model.progress, progress));
  return known.get(results) as Phase[];
}

function findPhases(results: Results, setup: ConvergenceSetup, progress: SampleTable): Phase[] {
  const changes = setup.flows
    .flatMap(({ job, tag }, flow) => [
      { flow, joins: true, atPs: results.jobs[job].times.startPs[tag] },
      { flow, joins: false, atPs: results.jobs[job].times.endPs[tag] },
    ])
    .filter(({ atPs }) => !Number.isNaN(atPs))
    .sort((a, b) => a.atPs - b.atPs);
  const meter = new PhaseMeter(results, setup, progress);
  const active = new Set<number>();
  const phases: Phase[] = [];
  let [joined, left] = [0, 0];
  changes.forEach(({ flow, joins, atPs: fromPs }, index) => {
    if (joins) active.add(flow);
    else active.delete(flow);
    if (fromPs < setup.fromPs) return;
    if (joins) joined++;
    else left++;
    const toPs = Math.min(changes[index + 1]?.atPs ?? results.endPs, setup.toPs);
    const measured = active.size > 0 && toPs - fromPs >= 2 * setup.windowPs && meter.of([...active], fromPs, toPs);
    if (!measured) return;
    phases.push({ fromPs, toPs, flows: active.size, joined, left, ...measured });
    [joined, left] = [0, 0];
  });
  return phases;
}

class PhaseMeter {
  private readonly fair: FairRates;
  private readonly demands: Demand[] = [];

  constructor(
    private readonly results: Results,
    private readonly setup: ConvergenceSetup,
    private readonly progress: SampleTable,
  ) {
    this.fair = new FairRates(results.model);
  }

  /** Undefined if the phase holds fewer than two windows. */
  of(
    flows: readonly number[],
    fromPs: number,
    toPs: number,
  ): Pick<Phase, "settlingPs" | "windowPs" | "windows"> | undefined {
    const { setup, progress } = this;
    const { intervalPs } = progress;
    const first = Math.max(0, Math.ceil((fromPs - progress.fromPs) / intervalPs));
    const last = Math.min(progress.count - 1, Math.floor((toPs - progress.fromPs) / intervalPs));
    const demands = flows.map((flow) => {
      this.demands[flow] ??= this.fair.demandOf(setup.flows[flow].job, setup.flows[flow].tag);
      return this.demands[flow];
    });
    const fairBps = this.fair.ratesBps(demands);
    const packetPs = demands.map(({ packetBytes }, at) => (packetBytes * BIT_PS) / fairBps[at]);
    const span = Math.ceil(Math.max(setup.windowPs, PACKETS_PER_WINDOW * Math.max(...packetPs)) / intervalPs);
    if (last - first < 2 * span) return undefined;

    // With x = rate / fair rate for each of n flows, Jain's index is (sum x)^2 / (n sum x^2).
    const fairness = (start: number, end: number): Fairness => {
      let [sum, squares, usedBps, allBps, share] = [0, 0, 0, 0, Number.MAX_VALUE];
      flows.forEach((flow, at) => {
        const packets = this.ackedAt(end, flow) - this.ackedAt(start, flow);
        const x = (packets * packetPs[at]) / ((end - start) * intervalPs);
        share = Math.min(share, x);
        sum += x;
        squares += x * x;
        usedBps += x * fairBps[at];
        allBps += fairBps[at];
      });
      const jain = squares === 0 ? 1 : (sum * sum) / (flows.length * squares);
      return { fromPs: this.timeOf(start), toPs: this.timeOf(end), jain, utilization: usedBps / allBps, share };
    };

    const least = this.results.model.experiment.scenario.measure.convergence;
    const passes = ({ jain, utilization, share }: Fairness) =>
      jain >= least.jain && utilization >= least.utilization && share >= least.share;
    let settled = last - span + 1;
    while (settled > first && passes(fairness(settled - 1, settled - 1 + span))) settled--;
    const settlingPs = settled === first ? 0 : this.timeOf(settled) - fromPs;
    const count = Math.floor((last - first) / span);
    const edge = (window: number) => (window === count ? last : first + window * span);
    return {
      settlingPs: settled + span > last ? undefined : settlingPs,
      windowPs: span * intervalPs,
      windows: Array.from({ length: count }, (_, window) => fairness(edge(window), edge(window + 1))),
    };
  }

  private ackedAt(sample: number, flow: number): number {
    return this.progress.values[sample * this.setup.flows.length + flow];
  }

  private timeOf(sample: number): number {
    return this.progress.fromPs + sample * this.progress.intervalPs;
  }
}
