import { quote } from "../settings/errors.js";
import { formatCount } from "../settings/units.js";
import type { Results } from "../simulation/results.js";
import { aboutBytes, aboutTime, counted, linkName } from "./words.js";

export interface Finding {
  readonly kind: string;
  readonly text: string;
}

/** Says why a run ended with work left, and what that work waits for. */
export function explainUnfinished(results: Results): Finding[] {
  const { ending, jobs } = results;
  if (ending.cause === "finished") return [];
  const total = jobs.reduce((sum, { job }) => sum + job.flows.count, 0);
  const left = total - jobs.reduce((sum, { finished }) => sum + finished, 0);
  const why = {
    interrupted: "The run was interrupted at",
    stopped: "The run reached its stop time,",
    stuck: "Nothing more could happen after",
  }[ending.cause];
  const sentences = [
    `${why} ${aboutTime(ending.atPs)}, with ${formatCount(left)} of ${counted(total, "flow")} unfinished.`,
  ];

  const gaveUp = results.openFlows.filter((flow) => flow.gaveUp);
  const underWay = results.openFlows.filter((flow) => !flow.gaveUp);
  for (const [flows, state] of [
    [gaveUp, "gave up after too many timeouts in a row (transport.retries)"],
    [underWay, ending.cause === "stuck" ? "could not send" : "had begun"],
  ] as const) {
    if (flows.length === 0) continue;
    const { job, tag, ackedBytes } = flows[0];
    const progress = `${aboutBytes(ackedBytes)} of ${aboutBytes(jobs[job].job.flows.bytes[tag])} acknowledged`;
    sentences.push(
      `${counted(flows.length, "flow")} ${state}, such as ${flowName(results, job, tag)}, with ${progress}.`,
    );
  }
  const notBegun = left - results.openFlows.length;
  if (notBegun > 0) sentences.push(`${counted(notBegun, "flow")} had not begun${firstWaiting(results)}.`);

  const findings = [{ kind: "unfinished", text: sentences.join(" ") }];
  const cycle = pauseCycle(results);
  if (cycle.length === 0) return findings;
  const links = cycle.map((port) => linkName(results.model.routes.wiring, port)).join(", ");
  const text = `PFC deadlock: each of the paused links ${links} waits for the next, and the last for the first.`;
  return [...findings, { kind: "deadlock", text }];
}

function flowName({ model, jobs }: Results, job: number, row: number): string {
  const { nodes } = model.experiment.topology;
  const { name, flows } = jobs[job].job;
  return `${nodes[flows.src[row]].name} -> ${nodes[flows.dst[row]].name} in job ${quote(name)}`;
}

function firstWaiting(results: Results): string {
  for (const [index, { job, times }] of results.jobs.entries()) {
    for (const { name, targets } of job.flows.triggers ?? []) {
      const row = targets.find((target) => Number.isNaN(times.startPs[target]));
      if (row !== undefined) return `, such as ${flowName(results, index, row)}, which waits for trigger ${name}`;
    }
  }
  return "";
}

/** Ports that have been paused for good, each because its neighbour holds its packets for the next. */
function pauseCycle({ model, waits, ports, ending }: Results): number[] {
  const { wiring } = model.routes;
  // A run that was cut short can catch pauses that would have ended. One of a thousand round trips will not.
  const lasted = (port: number) =>
    ending.cause === "stuck" || ending.atPs - ports.pausedSincePs[port] > 2000 * wiring.latencyPs(port) + 1e9;
  const waitsFor = new Map<number, number[]>();
  for (const { inPort, outPort } of waits) {
    const upstream = wiring.peerOf[inPort];
    if (ports.pausedSincePs[upstream] === 0 || !lasted(upstream)) continue;
    if (!waitsFor.has(upstream)) waitsFor.set(upstream, []);
    waitsFor.get(upstream)?.push(outPort);
  }
  for (const start of waitsFor.keys()) {
    const trail = [start];
    while (trail.length > 0) {
      const next = waitsFor.get(trail[trail.length - 1])?.pop();
      if (next === undefined) trail.pop();
      else if (trail.includes(next)) return trail.slice(trail.indexOf(next));
      else trail.push(next);
    }
  }
  return [];
}
