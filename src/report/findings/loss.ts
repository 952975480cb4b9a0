import type { JobCounters } from "../../network/counters.js";
import { formatCount } from "../../settings/units.js";
import type { Results } from "../../simulation/results.js";
import type { Finding } from "../records.js";
import { aboutBytes, counted, listed, percent } from "../words.js";
import { ranked, sentences } from "./cause.js";
import { cableName, jobName } from "./names.js";

/** Loss that caused a timeout, or resends of this share of the data, ranks above the congestion behind it. */
const SERIOUS_SHARE = 0.01;

export interface Loss extends Finding {
  readonly isSerious: boolean;
}

/** Drops and resends over the whole run. `example` describes a flow that only they can have slowed. */
export function explainLoss(results: Results, example?: string): Loss[] {
  const { ports, jobs, model } = results;
  const total = (key: keyof JobCounters) => jobs.reduce((sum, job) => sum + job.counters[key], 0);
  const [resent, timeouts] = [total("resent"), total("timeouts")];
  const dropping: number[] = [];
  for (let port = 0; port < ports.drops.length; port++) if (ports.drops[port] > 0) dropping.push(port);
  if (dropping.length + resent + timeouts === 0) return [];

  const full = dropsAt(results, dropping, (port) => ports.drops[port] - ports.linkDrops[port]);
  const errors = dropsAt(results, dropping, (port) => ports.linkDrops[port]);
  const why =
    model.buffer.kind === "off"
      ? "for lack of buffer, with PFC off"
      : "for lack of headroom for what arrives after a pause (fabric.pfc.headroom)";
  const where = [
    full &&
      `Switches dropped ${full.packets} ${why}, ${full.place} (its queue reached ${aboutBytes(ports.peakQueueBytes[full.port])})`,
    errors && `${full ? "link" : "Link"} errors lost ${errors.packets}, ${errors.place}`,
  ].filter(Boolean);
  const resending = ranked(jobs.keys(), (job) => jobs[job].counters.resent).filter(
    (job) => jobs[job].counters.resent > 0,
  );
  const senders = `Senders of ${listed(resending.map((job) => jobName(results, job)))}`;
  const timedOut = timeouts > 0 && where.length > 0 ? `, and timed out ${counted(timeouts, "time")}` : "";
  const text = sentences(
    where.length > 0
      ? `${where.join("; ")}.`
      : `Nothing was dropped, but ${counted(timeouts, "timeout")} fired: ACKs took longer than transport.timeout.`,
    resent > 0
      ? `${senders} resent ${counted(resent, "packet")}, ${percent(resent / total("data"))} on top of all first transmissions${timedOut}.`
      : "Nothing was resent.",
    example !== undefined && `${example}.`,
  );
  return [{ kind: "loss", text, isSerious: timeouts > 0 || resent >= SERIOUS_SHARE * total("data") }];
}

function dropsAt(results: Results, ports: readonly number[], dropsOf: (port: number) => number) {
  const worst = ranked(
    ports.filter((port) => dropsOf(port) > 0),
    dropsOf,
  );
  if (worst.length === 0) return undefined;
  const [port] = worst;
  const link = cableName(results, port);
  return {
    port,
    packets: counted(
      worst.reduce((sum, own) => sum + dropsOf(own), 0),
      "packet",
    ),
    place:
      worst.length === 1
        ? `at ${link}`
        : `at ${counted(worst.length, "link")}, most (${formatCount(dropsOf(port))}) at ${link}`,
  };
}
