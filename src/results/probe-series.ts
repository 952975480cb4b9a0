import { BIT_PS } from "../base/settings/units.js";
import { dataWireBytes } from "../fabric/framing.js";
import type { SampleTable } from "../fabric/samples.js";
import { Probe, type ProbeSetup } from "../packet/recorders/probes.js";
import { pausedUntilPs } from "../packet/recorders/timeline.js";
import type { Results } from "../simulation/results.js";
import { faultsByPort, linkStateAt } from "../topology/faults/faults.js";
import { numberCell, textCell } from "./csv.js";
import { endNames, linkName } from "./ports.js";
import { rounded, toUs } from "./statistics.js";

/** One probed port or flow. Each point is its time in microseconds, then a value or null for each column. */
export interface Series {
  /** The cells that name it in a CSV file. */
  readonly cells: string;
  readonly name: string;
  points(): Iterable<readonly [number, ...(number | null)[]]>;
}

export const PORT_COLUMNS = ["queue_bytes", "rate_gbps", "paused_share"];
export const FLOW_COLUMNS = ["rate_gbps", "window_bytes", "rtt_us", "in_flight_bytes", "acked_bytes"];

/** Each sample's time, and where one series' values begin in it. */
function* samplesOf(setup: ProbeSetup, { count, intervalPs }: SampleTable, series: number) {
  const width = (setup.ports.length + setup.flows.length) * Probe.Values;
  for (let k = 0; k < count; k++) yield [setup.fromPs + k * intervalPs, k * width + series * Probe.Values];
}

/** Rates and pauses are averages since the sample before, so the first sample has none. */
export function portSeries({ model, probes }: Results): Series[] {
  const { probes: setup, routes } = model;
  if (!setup || !probes) return [];
  const { wiring } = routes;
  const { values, intervalPs } = probes;
  const cables = wiring.cableNumbers();
  const faults = faultsByPort(model.faults, model.routes.wiring);
  const frameBytes = model.transports.reduce(
    (most, { framing }) => Math.max(most, dataWireBytes(framing.mtuBytes, framing), framing.ackBytes, framing.cnpBytes),
    0,
  );
  /** A frame keeps the rate at which it began, so just after a change the rate in force could overstate it. */
  const unsentBytesOf = (port: number, atPs: number, leftPs: number): number => {
    const own = faults.get(port);
    if (!own) return (leftPs * wiring.rateBps[port]) / BIT_PS;
    const { rateBps } = linkStateAt(wiring.linkOf(port), own, atPs);
    return Math.min(frameBytes + model.framing.pauseBytes, (leftPs * rateBps) / BIT_PS);
  };
  return setup.ports.map((port, series) => {
    const { from, to } = endNames(wiring, port);
    return {
      cells: `${textCell(from)},${textCell(to)},${cables[port]}`,
      name: linkName(wiring, port),
      *points() {
        let last: { sentBytes: number; pausedPs: number } | undefined;
        for (const [atPs, at] of samplesOf(setup, probes, series)) {
          // A packet counts as sent from its first bit: take off what is still to come.
          const unsentBytes = unsentBytesOf(port, atPs, Math.max(0, values[at + Probe.BusyUntilPs] - atPs));
          const sentBytes = values[at + Probe.WireBytes] - unsentBytes;
          const pausedPs = pausedUntilPs(atPs, values[at + Probe.PausedPs], values[at + Probe.PausedSincePs]);
          yield [
            toUs(atPs),
            values[at + Probe.QueueBytes],
            last ? rounded((Math.max(0, sentBytes - last.sentBytes) * BIT_PS) / intervalPs / 1e9) : null,
            last ? rounded((pausedPs - last.pausedPs) / intervalPs) : null,
          ];
          last = { sentBytes, pausedPs };
        }
      },
    };
  });
}

/** A flow has points only while it is under way. */
export function flowSeries({ model, probes, jobs }: Results): Series[] {
  const { probes: setup, experiment } = model;
  if (!setup || !probes) return [];
  const { values } = probes;
  const { nodes } = experiment.topology;
  const finite = (value: number) => (Number.isFinite(value) ? rounded(value) : null);
  return setup.flows.map(({ job, tag }, index) => {
    const { name, flows } = jobs[job].job;
    return {
      cells: `${textCell(name)},${tag},${flows.src[tag]},${flows.dst[tag]}`,
      name: `${name} ${tag}: ${nodes[flows.src[tag]].name} -> ${nodes[flows.dst[tag]].name}`,
      *points() {
        for (const [atPs, at] of samplesOf(setup, probes, setup.ports.length + index)) {
          if (values[at + Probe.RateBps] === 0) continue;
          yield [
            toUs(atPs),
            finite(values[at + Probe.RateBps] / 1e9),
            finite(values[at + Probe.WindowBytes]),
            finite(toUs(values[at + Probe.RttPs])),
            values[at + Probe.InFlightBytes],
            values[at + Probe.AckedBytes],
          ];
        }
      },
    };
  });
}

export function* seriesCsv(names: string, columns: readonly string[], all: readonly Series[]): Iterable<string> {
  yield `time_us,${names},${columns.join()}\n`;
  for (const series of all) {
    for (const [timeUs, ...values] of series.points())
      yield `${timeUs},${series.cells},${values.map(numberCell).join()}\n`;
  }
}
