import { ranked } from "../base/collections/lists.js";
import { groupBy } from "../base/collections/maps.js";
import { quote } from "../base/settings/errors.js";
import { formatCount } from "../base/settings/units.js";
import { aboutTime, counted, listed } from "../base/words.js";
import { linkName } from "../results/ports.js";
import type { Results } from "../simulation/results.js";
import type { Traffic } from "./traffic.js";

export function nodeName({ model }: Results, node: number): string {
  return model.experiment.topology.nodes[node].name;
}

export const cableName = ({ model }: Results, port: number): string => linkName(model.routes.wiring, port);

/** "leaf0 <-> spine1", for both directions of a cable. */
export function bothWaysName(results: Results, port: number): string {
  const { peerOf } = results.model.routes.wiring;
  return cableName(results, Math.min(port, peerOf[port])).replace(" -> ", " <-> ");
}

/** A link, or for a bundle "the 8 links from leaf0 to spine0, spine1 and 6 more". */
export function linkLabel({ results, wiring, links }: Traffic, link: number): string {
  if (!links.isBundle(link)) return cableName(results, link);
  const ports = links.portsOf(link);
  const namesOf = (nodeOf: (port: number) => number) =>
    listed([...new Set(ports.map(nodeOf))].sort((a, b) => a - b).map((node) => nodeName(results, node)));
  const [from, to] = [namesOf((port) => wiring.nodeOf[port]), namesOf((port) => wiring.neighbourOf(port))];
  return `the ${counted(ports.length, "link")} from ${from} to ${to}`;
}

/** Imported runs may start seconds after time 0, where four digits of the clock would say nothing. */
export function moment({ startPs, endPs }: Results, atPs: number): string {
  return startPs > endPs - startPs && atPs >= startPs
    ? `${aboutTime(atPs - startPs)} into the run`
    : `at ${aboutTime(atPs)}`;
}

export function jobName({ jobs }: Results, job: number): string {
  return `job ${quote(jobs[job].job.name)}`;
}

export function endsOf(results: Results, job: number, row: number): string {
  const { src, dst } = results.jobs[job].job.flows;
  return `${nodeName(results, src[row])} -> ${nodeName(results, dst[row])}`;
}

export function flowName(results: Results, job: number, row: number): string {
  return `${endsOf(results, job, row)} in ${jobName(results, job)}`;
}

/** "3 flows of job "a" (host1 -> host0, ...)", or "5 flows (3 of job "a" and 2 of job "b")". */
export function flowsByJob(traffic: Traffic, flows: readonly number[]): string {
  const { results } = traffic;
  const byJob = groupBy(flows, (flow) => traffic.job[flow]);
  const jobs = ranked(byJob, ([, own]) => own.length);
  const count = counted(flows.length, "flow");
  if (flows.length > 3 && jobs.length === 1) return `${count} of ${jobName(results, jobs[0][0])}`;
  if (flows.length > 3) {
    return `${count} (${listed(jobs.map(([job, own]) => `${formatCount(own.length)} of ${jobName(results, job)}`))})`;
  }
  const name = jobs.length === 1 ? endsOf : flowName;
  const names = listed(flows.map((flow) => name(results, traffic.job[flow], traffic.row[flow])));
  return `${count}${jobs.length === 1 ? ` of ${jobName(results, jobs[0][0])}` : ""} (${names})`;
}

export function timesIdeal(slowdown: number): string {
  return slowdown >= 100 ? formatCount(slowdown) : String(Number(slowdown.toPrecision(3)));
}

/** "host1 -> host0 took 80 us, 2.5 times its ideal". The job is named if the run has several. */
export function flowDelay(traffic: Traffic, flow: number): string {
  const { results } = traffic;
  const [job, row] = [traffic.job[flow], traffic.row[flow]];
  const name = (results.jobs.length > 1 ? flowName : endsOf)(results, job, row);
  const takenPs = results.jobs[job].times.endPs[row] - traffic.startPs[flow];
  const factor = timesIdeal(traffic.slowdown(flow));
  return Number.isNaN(takenPs)
    ? `${name} had so far taken ${factor} times as long as it would alone`
    : `${name} took ${aboutTime(takenPs)}, ${factor} times its ideal`;
}
