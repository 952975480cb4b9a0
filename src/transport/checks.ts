import { groupBy } from "../base/collections/maps.js";
import { IdleSettingError, quote, SettingError } from "../base/settings/errors.js";
import type { Scale } from "../base/settings/parameters.js";
import { dataWireBytes } from "../fabric/framing.js";
import { type Scenario, transportOf, transportPath } from "../simulation/scenario.js";
import type { Transport } from "./transport.js";

/** Refuses transport settings that could not act, or would give a wrong result. */
export function checkTransports(scenario: Scenario, transports: readonly Transport[], scale: Scale): void {
  const unpaced = transports.findIndex((transport) => !transport.pacing && actsOnlyByRate(transport, scenario, scale));
  if (unpaced >= 0) {
    const problem = `false is not allowed: congestion control ${quote(transports[unpaced].names.congestion)} has no window, so it could not act. Give it a window, set pacing: true, or choose congestion: none.`;
    const control = ["jobs", unpaced, "transport", "congestion"];
    throw new IdleSettingError(transportPath(scenario, unpaced, "pacing"), problem, "none", control);
  }
  checkNackIntervals(scenario, transports);
  checkPortControls(scenario, transports);
}

function actsOnlyByRate({ controlFor, framing }: Transport, { fabric }: Scenario, scale: Scale): boolean {
  const { mtuBytes } = framing;
  const trimming = "trimming" in fabric && fabric.trimming;
  const create = controlFor({ ...scale, mtuBytes, packetBytes: dataWireBytes(mtuBytes, framing), trimming });
  try {
    const { windowBytes, rateBps, onAck, onNotification } = create();
    return windowBytes === Number.POSITIVE_INFINITY && Boolean(onAck || onNotification || rateBps < scale.lineRateBps);
  } catch {
    // The run names the plug-in's fault, with its flow and line.
    return false;
  }
}

/** The scenario's own interval need serve only one of the jobs that take it. */
function checkNackIntervals(scenario: Scenario, transports: readonly Transport[]): void {
  const pathOf = (job: number) => transportPath(scenario, job, "nackInterval");
  const jobs = [...transports.keys()].filter((job) => Number.isFinite(transports[job].nackIntervalPs));
  for (const users of groupBy(jobs, (job) => pathOf(job).join()).values()) {
    if (users.some((job) => !transports[job].selective)) continue;
    const problem = `${transportOf(scenario, users[0]).nackInterval} could not act: it is for go-back-n, and job ${quote(transports[users[0]].jobName)} uses selective repeat. Remove it, or set it to never.`;
    throw new IdleSettingError(pathOf(users[0]), problem);
  }
}

/** Each set of parameters has its own state at a port, and each would share out the whole link. */
function checkPortControls(scenario: Scenario, transports: readonly Transport[]): void {
  const jobs = [...transports.keys()].filter((job) => transports[job].support.createPort);
  const byQueue = groupBy(jobs, (job) => `${scenario.jobs[job].lane} ${transports[job].names.congestion}`);
  for (const [first, ...others] of byQueue.values()) {
    const other = others.find((job) => transports[job].support !== transports[first].support);
    if (other === undefined) continue;
    const { jobName, names } = transports[first];
    const problem = `jobs ${quote(jobName)} and ${quote(transports[other].jobName)} give ${quote(names.congestion)} different parameters, but a switch runs it once for each lane. Give them equal parameters, or each a lane of its own.`;
    const own = scenario.jobs[other].transport?.congestion ? other : first;
    throw new SettingError(transportPath(scenario, own, "congestion"), problem);
  }
}
