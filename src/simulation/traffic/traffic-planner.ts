import { RandomStream } from "../../engine/random.js";
import { InputError, quote, SettingError } from "../../settings/errors.js";
import { LIMITS } from "../../settings/limits.js";
import { toBytes, toPs } from "../../settings/schema.js";
import { formatCount, parseBytes } from "../../settings/units.js";
import { Routes } from "../../topology/routes.js";
import type { Wiring } from "../../topology/wiring.js";
import { type FlowFile, type FlowList, FlowListBuilder, type StartUnit } from "../../workloads/flow-list.js";
import { expectedFlows, incast, permutation, poisson } from "../../workloads/generators.js";
import { iterationsOf, type Job, messagesOf, payloadBytesOf } from "../../workloads/job.js";
import { BUILT_IN_SIZES, type SizeDistribution } from "../../workloads/size-distribution.js";
import type { Scenario } from "../scenario.js";
import { toShare } from "../schema/host-settings.js";
import type { WorkloadSettings } from "../schema/job-settings.js";
import { ExchangePlanner, type ExchangeWorkload, slottedScheduleOf } from "./exchange-planner.js";
import { HostNames } from "./host-names.js";
import { JobPlacement } from "./job-placement.js";
import { isLoop, type LoopInputs, LoopPlanner, type LoopWorkload } from "./loop-planner.js";
import { hasRanks, type RankInputs, RankPlanner, type RankWorkload } from "./rank-planner.js";

export interface TrafficInputs extends RankInputs, LoopInputs {
  readFlows(path: string, startUnit: StartUnit): FlowFile;
  readSizes(path: string): SizeDistribution;
}

type FlowWorkload = Exclude<WorkloadSettings, RankWorkload | ExchangeWorkload | LoopWorkload>;
type Planner = RankPlanner | ExchangePlanner | LoopPlanner;

const NO_FLOWS = new FlowListBuilder().finish();

/** The distribution that `sizes` stands for, unless it is the path of a file. */
export function builtInSizes(sizes: string | number): SizeDistribution | undefined {
  const bytes = parseBytes(String(sizes));
  return bytes === undefined ? BUILT_IN_SIZES.get(String(sizes).toLowerCase()) : { bytes: [bytes], probability: [1] };
}

/** An error about one flow, located where the user wrote it. */
export function flowError(scenario: Scenario, job: number, flows: FlowList, row: number, problem: string): InputError {
  const { workload } = scenario.jobs[job];
  if (workload.kind !== "flows") return new SettingError(["jobs", job, "workload"], problem);
  if (workload.path === undefined) return new SettingError(["jobs", job, "workload", "list", row], problem);
  return new InputError(problem, { file: workload.path, line: flows.line[row] });
}

/** Places the jobs and lists their flows. These depend on the seed and each job's name, never on the transport. */
export class TrafficPlanner {
  private readonly names: HostNames;
  private routes: Routes | undefined;
  private flowsLeft: number = LIMITS.flows;

  constructor(
    private readonly scenario: Scenario,
    private readonly wiring: Wiring,
    private readonly inputs: TrafficInputs,
  ) {
    this.names = new HostNames(wiring.topology);
  }

  plan(): Job[] {
    const { scenario, wiring, names } = this;
    const planners = scenario.jobs.map((_, job) => this.plannerOf(job));
    const placement = new JobPlacement(scenario, wiring, names, planners);
    return scenario.jobs.map(({ name, start, lane, background }, job) => {
      const work = this.workOf(job, planners[job], placement);
      const planned = { name, startPs: toPs(start), lane, flows: NO_FLOWS, ...work };
      const messages = messagesOf(planned);
      this.checkFlowCount(job, messages);
      const mostIterations = Math.floor((this.flowsLeft * iterationsOf(planned)) / Math.max(1, messages));
      this.flowsLeft -= messages;
      return background ? { ...this.repeating(job, planned), background: { mostIterations } } : planned;
    });
  }

  private workOf(job: number, planner: Planner | undefined, { hosts, servers }: JobPlacement): Partial<Job> {
    const { name, workload, stragglers } = this.scenario.jobs[job];
    if (planner instanceof RankPlanner)
      return {
        ranks: planner.plan(hosts[job], servers[job], this.wiring, toBytes(this.scenario.fabric.mtu), this.flowsLeft),
      };
    if (stragglers) {
      const what = planner instanceof ExchangePlanner ? "an exchange, which has skew" : workload.kind;
      throw new SettingError(
        ["jobs", job, "stragglers"],
        `applies only to collectives, traces and training, not to ${what}.`,
      );
    }
    if (planner instanceof LoopPlanner) return { loop: planner.plan(hosts[job], servers[job], this.wiring) };
    if (planner) {
      this.routes ??= new Routes(this.wiring);
      return planner.plan(hosts[job], this.routes, this.flowsLeft);
    }
    const flows = this.flowsOf(job, workload as FlowWorkload, hosts[job]);
    if (flows.count === 0) this.inputs.warn(`Job ${quote(name)} has no flows: it sends nothing.`);
    return { flows };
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

  private plannerOf(job: number): Planner | undefined {
    const { scenario, inputs } = this;
    const { workload } = scenario.jobs[job];
    if (workload.kind === "many-to-many" || (workload.kind === "all-to-all" && slottedScheduleOf(workload))) {
      return new ExchangePlanner(scenario, workload, job, inputs);
    }
    if (isLoop(workload)) return new LoopPlanner(scenario, workload, job, inputs);
    return hasRanks(workload) ? new RankPlanner(scenario.jobs[job], workload, job, inputs) : undefined;
  }

  private flowsOf(job: number, workload: FlowWorkload, hosts: readonly number[]): FlowList {
    const { name } = this.scenario.jobs[job];
    if (workload.kind === "flows") return this.givenFlows(job, workload);
    const needed = workload.kind === "poisson" ? workload.fanIn + 1 : 2;
    if (hosts.length < needed) {
      const problem = `this ${workload.kind} needs at least ${needed} hosts, and has ${hosts.length}${hosts.length === 0 ? ": other jobs have taken them all" : ""}. Give a count, a list, or all to share other jobs' hosts.`;
      throw new SettingError(["jobs", job, "hosts"], problem);
    }
    const random = new RandomStream(this.scenario.seed, "traffic", name);
    if (workload.kind === "permutation") return permutation(hosts, toBytes(workload.size), random);
    if (workload.kind === "incast") return incast(hosts, toBytes(workload.size));

    const ports = hosts.flatMap((host) => this.wiring.networkPortsOf(host));
    const capacityBps = ports.reduce((sum, port) => sum + this.wiring.rateBps[port], 0);
    const traffic = {
      sizes: builtInSizes(workload.sizes) ?? this.inputs.readSizes(String(workload.sizes)),
      offeredBps: (toShare(workload.load) as number) * capacityBps,
      durationPs: toPs(workload.duration),
      fanIn: workload.fanIn,
    };
    this.checkFlowCount(job, expectedFlows(traffic));
    return poisson(hosts, traffic, random);
  }

  private checkFlowCount(job: number, count: number): void {
    if (count <= this.flowsLeft) return;
    const problem = `makes about ${formatCount(count)} flows; the limit for all jobs together is ${formatCount(LIMITS.flows)}.`;
    throw new SettingError(["jobs", job, "workload"], problem);
  }

  private givenFlows(job: number, { list, path, startUnit }: Extract<WorkloadSettings, { kind: "flows" }>): FlowList {
    const at = ["jobs", job, "workload"];
    if ((list === undefined) === (path === undefined))
      throw new SettingError(at, `needs list or path, ${list ? "not both" : "to give its flows"}.`);
    const file = path === undefined ? undefined : this.inputs.readFlows(path, startUnit ?? "us");
    if (startUnit !== undefined && file?.format !== "htsim-matrix") {
      throw new SettingError(
        [...at, "startUnit"],
        "applies only to an htsim matrix. Other flows carry their own units.",
      );
    }
    const builder = new FlowListBuilder();
    for (const [row, { src, dst, size, start }] of (list ?? []).entries()) {
      const from = this.names.hostAt(src, [...at, "list", row, "src"]);
      builder.add(from, this.names.hostAt(dst, [...at, "list", row, "dst"]), toBytes(size), toPs(start));
    }
    const flows = file ? this.resolveHosts(job, file) : builder.finish();
    // htsim turns such a flow round at its switch, and its matrices may rely on that.
    const loop = file?.format === "htsim-matrix" ? -1 : flows.src.findIndex((src, row) => src === flows.dst[row]);
    if (loop < 0) return flows;
    throw flowError(this.scenario, job, flows, loop, `src and dst are both host ${flows.src[loop]}. They must differ.`);
  }

  private resolveHosts(job: number, { flows, names = [], declaredHosts }: FlowFile): FlowList {
    const resolve = (given: number, row: number): number => {
      const name = given < 0 ? names[-1 - given] : given;
      const host = this.names.find(name);
      if (host < 0) throw flowError(this.scenario, job, flows, row, this.names.explain(name));
      return host;
    };
    const resolved = { ...flows, src: flows.src.map(resolve), dst: flows.dst.map(resolve) };
    const hosts = this.names.hosts.length;
    if (declaredHosts !== undefined && declaredHosts !== hosts) {
      this.inputs.warn(
        `The matrix of job ${quote(this.scenario.jobs[job].name)} is for ${declaredHosts} hosts; the topology has ${hosts}.`,
      );
    }
    return resolved;
  }
}
