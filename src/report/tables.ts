import { BIT_PS } from "../settings/units.js";
import type { Results } from "../simulation/results.js";
import { numberCell, table, textCell } from "./csv.js";
import { binBySize } from "./size-bins.js";
import { describeFlows, measuredFlows, rounded, slowdownOf, toUs } from "./statistics.js";

export function* flowsCsv({ jobs }: Results): Iterable<string> {
  yield "job,src,dst,bytes,start_us,fct_us,ideal_us,slowdown\n";
  for (const { job, times, idealPs } of jobs) {
    const { count, src, dst, bytes } = job.flows;
    const name = textCell(job.name);
    yield* table("", count, (row) => {
      const fctPs = times.endPs[row] - times.startPs[row];
      const flow = `${name},${src[row]},${dst[row]},${bytes[row]},${numberCell(toUs(times.startPs[row]))}`;
      if (Number.isNaN(fctPs)) return `${flow},,,`;
      return `${flow},${toUs(fctPs)},${toUs(idealPs[row])},${rounded(slowdownOf(fctPs, idealPs[row]))}`;
    });
  }
}

/** The share of the run for which a port was sending. */
export function utilizationOf({ model, ports, startPs, endPs }: Results, port: number): number {
  const busyPs = (ports.wireBytes[port] * BIT_PS) / model.routes.wiring.rateBps[port];
  return Math.min(1, busyPs / Math.max(1, endPs - startPs));
}

export function linksCsv(results: Results): Iterable<string> {
  const { wiring } = results.model.routes;
  const { payloadBytes, peakQueueBytes, pausedPs, marks, drops } = results.ports;
  const names = wiring.topology.nodes.map(({ name }) => textCell(name));
  const cables = wiring.cableNumbers();
  return table(
    "from,to,cable,payload_bytes,utilization,peak_queue_bytes,paused_us,marks,drops",
    wiring.portCount,
    (port) =>
      `${names[wiring.nodeOf[port]]},${names[wiring.neighbourOf(port)]},${cables[port]},${payloadBytes[port]},` +
      `${rounded(utilizationOf(results, port))},${peakQueueBytes[port]},${toUs(pausedPs[port])},${marks[port]},${drops[port]}`,
  );
}

export function* statsCsv(results: Results): Iterable<string> {
  yield "job,size_from,size_to,metric,count,unfinished,mean,p50,p95,p99,max\n";
  for (const job of results.jobs) {
    for (const bin of binBySize(measuredFlows(results, job), results.model.experiment.scenario.measure.sizeBins)) {
      const { unfinished, fctUs, slowdown } = describeFlows([bin]);
      const label = `${textCell(job.job.name)},${numberCell(bin.fromBytes)},${numberCell(bin.toBytes)}`;
      for (const [metric, { count, mean, p50, p95, p99, max }] of Object.entries({ fct_us: fctUs, slowdown })) {
        yield `${label},${metric},${[count, unfinished, mean, p50, p95, p99, max].map(numberCell).join()}\n`;
      }
    }
  }
}
