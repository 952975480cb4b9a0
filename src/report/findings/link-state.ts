import type { Results } from "../../simulation/results.js";
import { aboutBytes, counted, percent } from "../words.js";
import { FULL } from "./blame.js";
import type { Crowd } from "./crowd.js";
import { flowDelay } from "./names.js";
import type { Traffic } from "./traffic.js";

/** "a queue of up to 2 MB and 40 marks", or nothing if no data ever queued there. */
export function queueOf({ ports, model }: Results, port: number): string {
  const { wiring } = model.routes;
  if (ports.peakQueueBytes[port] === 0 || !wiring.isSwitch(wiring.nodeOf[port])) return "";
  const marks = ports.marks[port] > 0 ? ` and ${counted(ports.marks[port], "mark")}` : "";
  return `a queue of up to ${aboutBytes(ports.peakQueueBytes[port])}${marks}`;
}

/** A sentence on how a crowded link's witness fared, and how the link did meanwhile. */
export function effectOf(traffic: Traffic, crowd: Crowd): string {
  const queue = queueOf(traffic.results, crowd.port);
  const link = `the link ${busyness(traffic, crowd)}${queue && `, and over the run it had ${queue}`}`;
  return `${flowDelay(traffic, crowd.witness)}; meanwhile ${link}.`;
}

/** "was 98% busy", or less, with the congestion control where neither resends nor pauses can be why. */
function busyness(traffic: Traffic, { port, witness, load }: Crowd): string {
  if (load >= FULL) return `was ${percent(load)} busy`;
  const { ports, jobs, model } = traffic.results;
  const job = traffic.job[witness];
  if (jobs[job].counters.resent > 0) return `delivered new data at only ${percent(load)} of its rate`;
  const congestionName = model.transports[job].names.congestion;
  // Pauses from a full link do not idle it, but those that it receives do.
  const heldBack = congestionName !== "none" && ports.pausedPs[port] === 0;
  return `was only ${percent(load)} busy${heldBack ? ` under ${congestionName}` : ""}`;
}
