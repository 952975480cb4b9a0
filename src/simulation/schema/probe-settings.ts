import type * as z from "zod/mini";
import type { ProbePlan } from "../../network/probes.js";
import { quote, SettingError, type SettingPath, suggestion } from "../../settings/errors.js";
import { LIMITS } from "../../settings/limits.js";
import { integer, list, optional, section, time, toPs, value, withDefault } from "../../settings/schema.js";
import { formatCount } from "../../settings/units.js";
import type { Wiring } from "../../topology/wiring.js";
import type { Job } from "../../workloads/job.js";
import { isLinkName, type LinkName, portsOfLink } from "../plans/port-names.js";
import { HostNames } from "../traffic/host-names.js";
import { type HostName, host, isHost } from "./host-settings.js";
import { jobName } from "./job-settings.js";

type PortName = HostName | LinkName;

const isPort = (input: unknown) => isHost(input) || isLinkName(input);

const DEFAULT_SAMPLES = 10_000;

const PORTS = "[from, to], [from, to, cable], or a node for all its ports";

const flowFilter = section({
  job: optional(jobName(), "Only this job's flows"),
  src: optional(host(), "Only flows from this host"),
  dst: optional(host(), "Only flows to this host"),
  row: optional(integer(0, LIMITS.flows), "Only this one of a job's flows, counting from 0 in flows.csv"),
});

export const probesSchema = section({
  ports: withDefault(
    list(
      value<PortName>(PORTS, { type: ["array", "string", "integer"] }, isPort),
      `a list, each item ${PORTS}`,
      LIMITS.probeSeries,
    ),
    [],
    "Ports whose queue, rate and pauses are sampled",
  ),
  flows: withDefault(
    list(flowFilter, "a list of { job, src, dst, row }, each with any of these keys", LIMITS.probeSeries),
    [],
    "Flows whose rate, window and RTT are sampled",
  ),
  interval: withDefault(time(1000), "1us", "Time between samples"),
  from: optional(time(), "The first sample; the start of the first flow by default"),
  to: optional(time(), "No samples after this; the end of the run by default"),
  maxSamples: optional(
    integer(2, LIMITS.probeSamples),
    "With more samples than this, the interval doubles; by default 10,000, or as many as fit the limit",
  ),
});

export type ProbeSettings = z.output<typeof probesSchema>;

export function planProbes(settings: ProbeSettings, wiring: Wiring, jobs: readonly Job[]): ProbePlan {
  const names = new HostNames(wiring.topology);
  const ports = new Set(settings.ports.flatMap((port, i) => portsNamed(port, wiring, names, ["probes", "ports", i])));
  const flows = new Map<string, ProbePlan["flows"][number]>();
  settings.flows.forEach((filter, i) => {
    for (const flow of flowsMatching(filter, jobs, names, ["probes", "flows", i])) {
      flows.set(`${flow.job} ${flow.tag}`, flow);
    }
  });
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

function tooMany(path: SettingPath): SettingError {
  return new SettingError(path, `selects more than the limit of ${formatCount(LIMITS.probeSeries)} ports and flows.`);
}

function firstStartPs(jobs: readonly Job[]): number {
  let firstPs = Number.POSITIVE_INFINITY;
  for (const { startPs, flows, ranks, loop } of jobs) {
    if (ranks || loop) firstPs = Math.min(firstPs, startPs);
    for (const afterPs of flows.startPs) if (startPs + afterPs < firstPs) firstPs = startPs + afterPs;
  }
  return Number.isFinite(firstPs) ? firstPs : 0;
}

function portsNamed(name: PortName, wiring: Wiring, names: HostNames, path: SettingPath): number[] {
  return typeof name === "object" ? portsOfLink(name, wiring, names, path) : wiring.portsOf(names.nodeAt(name, path));
}

function flowsMatching(filter: z.output<typeof flowFilter>, jobs: readonly Job[], names: HostNames, path: SettingPath) {
  const jobNames = jobs.map(({ name }) => name);
  const wanted = filter.job === undefined ? undefined : String(filter.job);
  if (wanted !== undefined && !jobNames.includes(wanted)) {
    const problem = `no job is named ${quote(wanted)}.${suggestion(wanted, jobNames)} The jobs are ${jobNames.slice(0, 20).join(", ")}.`;
    throw new SettingError([...path, "job"], problem);
  }
  const [src, dst] = (["src", "dst"] as const).map((end) => {
    const name = filter[end];
    return name === undefined ? undefined : names.hostAt(name, [...path, end]);
  });
  const found: ProbePlan["flows"][number][] = [];
  jobs.forEach(({ name, flows, exchange }, job) => {
    if ((wanted !== undefined && name !== wanted) || exchange?.plan) return;
    const end = filter.row === undefined ? flows.count : Math.min(flows.count, filter.row + 1);
    for (let row = filter.row ?? 0; row < end; row++) {
      if ((src ?? flows.src[row]) !== flows.src[row] || (dst ?? flows.dst[row]) !== flows.dst[row]) continue;
      if (found.push({ job, tag: row, host: flows.src[row] }) > LIMITS.probeSeries) throw tooMany(path);
    }
  });
  if (found.length === 0)
    throw new SettingError(
      path,
      `${quote(filter)} matches no flow. flows.csv lists a run's flows.${jobs.some(({ ranks, loop, exchange }) => ranks ?? loop ?? exchange?.plan) ? " The messages of collectives, traces, plans and repeating jobs cannot be probed: probe their ports." : ""}`,
    );
  return found;
}
