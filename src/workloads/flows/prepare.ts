import { RandomStream } from "../../base/random.js";
import { InputError, quote, SettingError, type Warn } from "../../base/settings/errors.js";
import { toBytes, toPs, toPsOrNever } from "../../base/settings/schema.js";
import { formatTime, parseBytes, parseShare } from "../../base/settings/units.js";
import type { Scenario } from "../../simulation/scenario.js";
import type { HostNames } from "../../topology/host-names.js";
import type { Wiring } from "../../topology/wiring.js";
import { type FlowDialect, type FlowFile, type FlowList, FlowListBuilder, type StartUnit } from "../flow-list.js";
import { DEFAULT_START_UNIT, type WorkloadSettings } from "../job-settings.js";
import { type Allotment, type Planner, rankHosts } from "../workload.js";
import { expectedFlows, incast, type PoissonTraffic, permutation, poisson } from "./generators.js";
import { checkMicroseconds, failedPorts } from "./htsim-matrix.js";
import { firstCutShort } from "./packet-flows.js";
import { BUILT_IN_SIZES, type SizeDistribution } from "./size-distribution.js";

export type FlowWorkload = Extract<WorkloadSettings, { kind: "flows" | "permutation" | "incast" | "poisson" }>;

export interface FlowInputs {
  readFlows(path: string, startUnit: StartUnit, dialect?: FlowDialect): FlowFile;
  readSizes(path: string, unitBytes?: number): SizeDistribution;
  warn: Warn;
}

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

/** Turns one job's settings into a list of flows. */
export class FlowPlanner implements Planner {
  defaults: object | undefined;
  failedPorts: number[] = [];
  private sizes: SizeDistribution | undefined;

  constructor(
    private readonly scenario: Scenario,
    private readonly workload: FlowWorkload,
    private readonly job: number,
    private readonly inputs: FlowInputs,
    private readonly names: HostNames,
  ) {}

  listedFlows(hosts: readonly number[], wiring: Wiring): number {
    const { workload } = this;
    return workload.kind === "poisson" ? expectedFlows(this.arrivals(workload, hosts, wiring)) : 0;
  }

  plan({ hosts, wiring }: Allotment): { flows: FlowList } {
    const { workload } = this;
    const flows =
      workload.kind === "flows" ? this.givenFlows(workload, wiring) : this.drawnFlows(workload, hosts, wiring);
    const { name } = this.scenario.jobs[this.job];
    if (flows.count === 0) this.inputs.warn(`Job ${quote(name)} has no flows: it sends nothing.`);
    return { flows };
  }

  private drawnFlows(workload: Exclude<FlowWorkload, { kind: "flows" }>, given: readonly number[], wiring: Wiring) {
    const { scenario, job, inputs } = this;
    const least = workload.kind === "poisson" ? workload.fanIn + 1 : 2;
    const hosts = rankHosts(given, { least }, { scenario, job, warn: inputs.warn });
    const random = new RandomStream(scenario.seed, "traffic", scenario.jobs[job].name);
    if (workload.kind === "permutation") return permutation(hosts, toBytes(workload.size), random);
    if (workload.kind === "incast") return incast(hosts, toBytes(workload.size));
    return poisson(hosts, this.arrivals(workload, hosts, wiring), random);
  }

  private arrivals(
    { sizes, unit, load, duration, fanIn }: Extract<FlowWorkload, { kind: "poisson" }>,
    hosts: readonly number[],
    wiring: Wiring,
  ): PoissonTraffic {
    const ports = hosts.flatMap((host) => wiring.networkPortsOf(host));
    const capacityBps = ports.reduce((sum, port) => sum + wiring.rateBps[port], 0);
    const builtIn = builtInSizes(sizes);
    if (builtIn && unit !== undefined) {
      const problem = `applies only to a distribution in a file, and ${quote(sizes)} is in bytes. Leave it out.`;
      throw new SettingError(["jobs", this.job, "workload", "unit"], problem);
    }
    this.sizes ??= builtIn ?? this.inputs.readSizes(String(sizes), unit === undefined ? undefined : toBytes(unit));
    return {
      sizes: this.sizes,
      offeredBps: (parseShare(load) as number) * capacityBps,
      durationPs: toPs(duration),
      fanIn,
    };
  }

  private givenFlows(
    { list, path, startUnit, dialect }: Extract<WorkloadSettings, { kind: "flows" }>,
    wiring: Wiring,
  ): FlowList {
    const { job } = this;
    const at = ["jobs", job, "workload"];
    if ((list === undefined) === (path === undefined))
      throw new SettingError(at, `needs list or path, ${list ? "not both" : "to give its flows"}.`);
    const file = path === undefined ? undefined : this.inputs.readFlows(path, startUnit ?? DEFAULT_START_UNIT, dialect);
    if (dialect !== undefined && file?.format !== "ns3-flows")
      throw new SettingError([...at, "dialect"], "applies only to an ns-3 flow file. Leave it out.");
    if (file?.format === "htsim-matrix") this.defaults = { startUnit: DEFAULT_START_UNIT };
    else if (startUnit !== undefined) {
      throw new SettingError(
        [...at, "startUnit"],
        "applies only to an htsim matrix. Other flows carry their own units.",
      );
    }
    if (file?.format === "htsim-matrix") {
      if (startUnit === undefined) checkMicroseconds(file.flows, [...at, "startUnit"]);
      this.failedPorts = failedPorts(file.failures ?? [], wiring, path as string);
    }
    const builder = new FlowListBuilder();
    for (const [row, { src, dst, size, start }] of (list ?? []).entries()) {
      const from = this.names.hostAt(src, [...at, "list", row, "src"]);
      builder.add(from, this.names.hostAt(dst, [...at, "list", row, "dst"]), toBytes(size), toPs(start));
    }
    const flows = file ? this.resolveHosts(file) : builder.finish();
    // htsim turns such a flow round at its switch, and its matrices may rely on that.
    const loop = file?.format === "htsim-matrix" ? -1 : flows.src.findIndex((src, row) => src === flows.dst[row]);
    if (loop < 0) return file?.counted ? this.inPackets(flows, file.counted, wiring) : flows;
    throw flowError(this.scenario, job, flows, loop, `src and dst are both host ${flows.src[loop]}. They must differ.`);
  }

  /** Each packet that the file counts is a full one of this fabric. */
  private inPackets(given: FlowList, { packetBytes, stopPs }: NonNullable<FlowFile["counted"]>, wiring: Wiring) {
    const { scenario, job } = this;
    const mtuBytes = toBytes(scenario.fabric.mtu);
    const flows = { ...given, bytes: given.bytes.map((bytes) => (bytes / packetBytes) * mtuBytes) };
    const jobStartPs = toPs(scenario.jobs[job].start);
    const row = firstCutShort(flows, stopPs, toPsOrNever(scenario.stop ?? "never") - jobStartPs, wiring);
    if (row === undefined) return flows;
    const problem = `Its hosts' links cannot carry this flow's packets of ${mtuBytes} B (fabric.mtu) before its stop, and a flow cannot be cut short here.`;
    const fix = `Give it fewer packets, or end the run by then with stop: ${formatTime(jobStartPs + stopPs[row])}.`;
    throw flowError(scenario, job, flows, row, `${problem} ${fix}`);
  }

  private resolveHosts({ flows, names = [], declaredHosts }: FlowFile): FlowList {
    const { job } = this;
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
