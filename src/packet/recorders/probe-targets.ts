import { getOrCreate, groupBy } from "../../base/collections/maps.js";
import { quote, SettingError, type SettingPath, suggestion } from "../../base/settings/errors.js";
import { LIMITS } from "../../base/settings/limits.js";
import { toPs } from "../../base/settings/schema.js";
import { formatCount } from "../../base/settings/units.js";
import { HostNames } from "../../topology/host-names.js";
import { portsOfLink } from "../../topology/port-names.js";
import type { Wiring } from "../../topology/wiring.js";
import type { PortName, ProbeSettings } from "./probe-settings.js";
import type { ProbeSetup } from "./probes.js";

const DEFAULT_SAMPLES = 10_000;

export interface ProbedJob {
  readonly name: string;
  /** When it first sends, or Infinity. */
  readonly firstStartPs: number;
  /** The ends of its flows, by row. Undefined for a job whose messages cannot be probed. */
  readonly flows: Ends | undefined;
}

type Ends = Readonly<Record<"src" | "dst", Int32Array>>;
type FlowFilter = ProbeSettings["flows"][number];
type ProbedFlow = ProbeSetup["flows"][number];

export function prepareProbes(settings: ProbeSettings, wiring: Wiring, jobs: readonly ProbedJob[]): ProbeSetup {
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

function firstStartPs(jobs: readonly ProbedJob[]): number {
  const firstPs = jobs.reduce((first, job) => Math.min(first, job.firstStartPs), Number.POSITIVE_INFINITY);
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
    private readonly jobs: readonly ProbedJob[],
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
      if (!flows) continue;
      for (const row of this.candidates(job, flows, filter.row, src, dst)) {
        if ((src ?? flows.src[row]) !== flows.src[row] || (dst ?? flows.dst[row]) !== flows.dst[row]) continue;
        if (found.push({ job, tag: row, host: flows.src[row] }) > LIMITS.probeSeries) throw tooMany(path);
      }
    }
    if (found.length > 0) return found;
    const hint = this.jobs.some(({ flows }) => !flows)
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
  private candidates(job: number, flows: Ends, row?: number, src?: number, dst?: number): Iterable<number> {
    if (row !== undefined) return row < flows.src.length ? [row] : [];
    const host = src ?? dst;
    if (host === undefined) return flows.src.keys();
    const end = src === undefined ? "dst" : "src";
    const index = () => groupBy(flows[end].keys(), (each) => flows[end][each]);
    return getOrCreate(this.rowsByHost, `${job} ${end}`, index).get(host) ?? [];
  }
}
