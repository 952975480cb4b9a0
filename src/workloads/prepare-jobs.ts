import { quote, SettingError } from "../base/settings/errors.js";
import { LIMITS } from "../base/settings/limits.js";
import { toBytes, toPs } from "../base/settings/schema.js";
import type { Scenario } from "../simulation/scenario.js";
import { HostNames } from "../topology/host-names.js";
import type { Wiring } from "../topology/wiring.js";
import { type Census, type CheckRoom, censusOf, sumOf } from "./census.js";
import { ExchangePlanner, slottedScheduleOf } from "./exchange/prepare.js";
import { FlowListBuilder } from "./flow-list.js";
import { type FlowInputs, FlowPlanner } from "./flows/prepare.js";
import { iterationsOf, type Job, messagesOf, payloadBytesOf } from "./job.js";
import { isLoop, type LoopInputs, LoopPlanner } from "./loops/prepare.js";
import { JobPlacement } from "./placement/job-placement.js";
import { hasRanks, type RankInputs, RankPlanner } from "./ranks/prepare.js";
import { checkFlowCount, type Planner } from "./workload.js";

export interface TrafficInputs extends FlowInputs, RankInputs, LoopInputs {
  readonly checkRoom?: CheckRoom | undefined;
}

const NO_FLOWS = new FlowListBuilder().finish();

/** Places the jobs and lists their flows. These depend on the seed and each job's name, never on the transport. */
export class TrafficPlanner {
  private readonly names: HostNames;

  constructor(
    private readonly scenario: Scenario,
    private readonly wiring: Wiring,
    private readonly inputs: TrafficInputs,
  ) {
    this.names = new HostNames(wiring.topology);
  }

  /** `defaults` has those of each job's planner. */
  plan(): { jobs: Job[]; defaults: Planner["defaults"][]; failedPorts: number[] } {
    const { scenario, wiring, names } = this;
    const planners = scenario.jobs.map((_, job) => this.plannerOf(job));
    const { hosts, servers } = new JobPlacement(scenario, wiring, names, planners);
    // Listing flows takes time and memory, so too many are refused before the first job's are listed.
    let mostFlows: number = LIMITS.flows;
    const listed = planners.map((planner, job) => {
      const flows = planner.listedFlows?.(hosts[job], wiring) ?? 0;
      checkFlowCount(job, flows, mostFlows);
      mostFlows -= flows;
      return sumOf({ flows });
    });
    this.checkRoom(listed);
    mostFlows = LIMITS.flows;
    const jobs = scenario.jobs.map(({ name, start, lane, background }, job) => {
      this.checkStragglers(job, planners[job]);
      const work = planners[job].plan({ hosts: hosts[job], servers: servers[job], wiring, mostFlows });
      const planned = { name, startPs: toPs(start), lane, flows: NO_FLOWS, ...work };
      const messages = messagesOf(planned);
      checkFlowCount(job, messages, mostFlows);
      const mostIterations = Math.floor((mostFlows * iterationsOf(planned)) / Math.max(1, messages));
      mostFlows -= messages;
      return background ? { ...this.repeating(job, planned), background: { mostIterations } } : planned;
    });
    this.checkRoom(jobs.map((job) => censusOf(job, toBytes(scenario.fabric.mtu))));
    const failedPorts = [...new Set(planners.flatMap((planner) => planner.failedPorts ?? []))];
    return { jobs, defaults: planners.map(({ defaults }) => defaults), failedPorts };
  }

  private checkRoom(byJob: readonly Census[]): void {
    const sizes = byJob.map(({ flows, messages }) => flows + messages);
    this.inputs.checkRoom?.(sumOf({ ports: this.wiring.portCount }, ...byJob), sizes.indexOf(Math.max(...sizes)));
  }

  private checkStragglers(job: number, planner: Planner): void {
    const { workload, stragglers } = this.scenario.jobs[job];
    if (!stragglers || planner instanceof RankPlanner) return;
    const what = planner instanceof ExchangePlanner ? "an exchange, which has skew" : workload.kind;
    const problem = `applies only to collectives, traces and training, not to ${what}.`;
    throw new SettingError(["jobs", job, "stragglers"], problem);
  }

  /** The job as it runs in the background. Poisson arrivals repeat whether or not earlier flows have ended. */
  private repeating(job: number, planned: Job): Job {
    const { workload } = this.scenario.jobs[job];
    const { flows, ranks, exchange, loop } = planned;
    if (iterationsOf(planned) > 1) {
      this.inputs.warn(
        `Job ${quote(planned.name)} is in the background, so it repeats for as long as needed, whatever its iterations.`,
      );
    }
    if (ranks || exchange || loop) return planned;
    if (flows.triggers?.length)
      throw new SettingError(["jobs", job, "background"], "cannot repeat flows that wait for triggers.");
    const isClosed = workload.kind !== "poisson";
    const [firstPs, lastPs] = [Math.min, Math.max].map((pick) =>
      flows.startPs.reduce((a, b) => pick(a, b), flows.startPs[0] ?? 0),
    );
    const periodPs = isClosed ? lastPs - firstPs : toPs(workload.duration);
    const volume = { messages: flows.count, bytes: payloadBytesOf([planned]) };
    return {
      ...planned,
      flows: NO_FLOWS,
      loop: { kind: "flows", hosts: [], iterations: 1, flows, periodPs, isClosed, ...volume },
    };
  }

  private plannerOf(job: number): Planner {
    const { scenario, inputs } = this;
    const { workload } = scenario.jobs[job];
    if (workload.kind === "many-to-many" || (workload.kind === "all-to-all" && slottedScheduleOf(workload))) {
      return new ExchangePlanner(scenario, workload, job, inputs);
    }
    if (isLoop(workload)) return new LoopPlanner(scenario, workload, job, inputs);
    if (hasRanks(workload)) return new RankPlanner(scenario, workload, job, inputs);
    return new FlowPlanner(scenario, workload, job, inputs, this.names);
  }
}
