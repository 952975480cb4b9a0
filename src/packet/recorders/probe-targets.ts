import { getOrCreate, groupBy } from "../../base/collections/maps.js";
import { quote, SettingError, type SettingPath, suggestion } from "../../base/settings/errors.js";
import { LIMITS } from "../../base/settings/limits.js";
import { toPs } from "../../base/settings/schema.js";
import { formatCount } from "../../base/settings/units.js";
import { HostNames } from "../../topology/host-names.js";
import { portsOfLink } from "../../topology/port-names.js";
import type { Wiring } from "../../topology/wiring.js";
import { exchangeOf } from "../../workloads/exchange/exchange.js";
import type { Job } from "../../workloads/job.js";
import { modelOf } from "../../workloads/traffic.js";
import type { PortName, ProbeSettings } from "./probe-settings.js";
import type { ProbePlan } from "./probes.js";

const DEFAULT_SAMPLES = 10_000;

type FlowFilter = ProbeSettings["flows"][number];
type ProbedFlow = ProbePlan["flows"][number];

export function planProbes(settings: ProbeSettings, wiring: Wiring, jobs: readonly Job[]): ProbePlan {
  const names = new HostNames(wiring.topology);
  const ports = new Set<number>();
  for (const [name, index] of distinct(settings.ports)) {
    for (const port of portsNamed(name, wiring, names, ["probes", "ports", index])) ports.add(port);
  }
  const finder = new FlowFinder(jobs, names);
  const flows = new Map<string, ProbedFlow>();
  for (const [filter, index] of distinct(settings.flows)) {
    for (const flow of finder.matching(filter, ["probes", "flows", index])) flows.set(`${flow.job} ${flow.tag}`, flow);
    if (flows.size > LIMITS.probeSeries) break;
  }
  const series = ports.size + flows.size;
  if (series > LIMITS.probeSeries) throw tooMany(["probes"]);
  const fittingSamples = Math.floor(LIMITS.probeSamples / series);
  const { interval, maxSamples = Math.min(DEFAULT_SAMPLES, fittingSamples) } = settings;
  if (maxSamples > fittingSamples) {
    const most = `at most ${formatCount(fittingSamples)} for ${formatCount(series)} ports and flows`;
    throw new SettingError(["probes", "maxSamples"], `${maxSamples} is not allowed. Expected ${most}.`);
  }
  const fromPs = settings.from === undefined ? firstStartPs(jobs) : toPs(settings.from);
  const untilPs = settings.to === undefined ? Number.POSITIVE_INFINITY : toPs(settings.to);
  if (untilPs < fromPs) {
    throw new SettingError(["probes", "to"], `${settings.to} is before the first sample. Expected a later time.`);
  }
  return {
    ports: [...ports],
    flows: [...flows.values()],
    fromPs,
    toPs: untilPs,
    intervalPs: toPs(interval),
    maxSamples,
  };
}

/** Each item with its index, but for repeats. */
function distinct<Item>(items: readonly Item[]): [Item, number][] {
  const equals = groupBy(items.keys(), (index) => JSON.stringify(items[index]));
  return Array.from(equals.values(), ([index]) => [items[index], index]);
}

function tooMany(path: SettingPath): SettingError {
  return new SettingError(path, `selects more than the limit of ${formatCount(LIMITS.probeSeries)} ports and flows.`);
}

function firstStartPs(jobs: readonly Job[]): number {
  let firstPs = Number.POSITIVE_INFINITY;
  for (const job of jobs) {
    const { startPs, flows } = job;
    if (!modelOf(job).isListed) firstPs = Math.min(firstPs, startPs);
    for (const afterPs of flows.startPs) if (startPs + afterPs < firstPs) firstPs = startPs + afterPs;
  }
  return Number.isFinite(firstPs) ? firstPs : 0;
}

function portsNamed(name: PortName, wiring: Wiring, names: HostNames, path: SettingPath): number[] {
  return typeof name === "object" ? portsOfLink(name, wiring, names, path) : wiring.portsOf(names.nodeAt(name, path));
}

class FlowFinder {
  private readonly jobsByName: Map<string, number[]>;
  /** By job and end: each host's rows. */
  private readonly rowsByHost = new Map<string, Map<number, number[]>>();

  constructor(
    private readonly jobs: readonly Job[],
    private readonly names: HostNames,
  ) {
    this.jobsByName = groupBy(jobs.keys(), (job) => jobs[job].name);
  }

  matching(filter: FlowFilter, path: SettingPath): ProbedFlow[] {
    const jobs = this.jobsNamed(filter.job, [...path, "job"]);
    const [src, dst] = (["src", "dst"] as const).map((end) => {
      const name = filter[end];
      return name === undefined ? undefined : this.names.hostAt(name, [...path, end]);
    });
    const found: ProbedFlow[] = [];
    for (const job of jobs) {
      const { flows } = this.jobs[job];
      if (exchangeOf(this.jobs[job])?.plan) continue;
      for (const row of this.candidates(job, filter.row, src, dst)) {
        if ((src ?? flows.src[row]) !== flows.src[row] || (dst ?? flows.dst[row]) !== flows.dst[row]) continue;
        if (found.push({ job, tag: row, host: flows.src[row] }) > LIMITS.probeSeries) throw tooMany(path);
      }
    }
    if (found.length > 0) return found;
    const hint = this.jobs.some((job) => !modelOf(job).isListed || exchangeOf(job)?.plan)
      ? " The messages of collectives, traces, plans and repeating jobs cannot be probed: probe their ports."
      : "";
    throw new SettingError(path, `${quote(filter)} matches no flow. flows.csv lists a run's flows.${hint}`);
  }

  private jobsNamed(name: FlowFilter["job"], path: SettingPath): Iterable<number> {
    const jobs = name === undefined ? this.jobs.keys() : this.jobsByName.get(String(name));
    if (jobs) return jobs;
    const known = [...this.jobsByName.keys()];
    const problem = `no job is named ${quote(String(name))}.${suggestion(String(name), known)} The jobs are ${known.slice(0, 20).join(", ")}.`;
    throw new SettingError(path, problem);
  }

  /** The rows that may match, in order, found without reading all of them for each filter. */
  private candidates(job: number, row?: number, src?: number, dst?: number): Iterable<number> {
    const { flows } = this.jobs[job];
    if (row !== undefined) return row < flows.count ? [row] : [];
    const host = src ?? dst;
    if (host === undefined) return flows.src.keys();
    const end = src === undefined ? "dst" : "src";
    const index = () => groupBy(flows[end].keys(), (each) => flows[end][each]);
    return getOrCreate(this.rowsByHost, `${job} ${end}`, index).get(host) ?? [];
  }
}
