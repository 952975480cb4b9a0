import type { JobResults, Results } from "../simulation/results.js";
import { numberCell, textCell } from "./csv.js";
import { endNames, utilizationOf } from "./ports.js";
import type { FlowRecord, LinkRecord, StatsRecord } from "./records.js";
import { binBySize } from "./size-bins.js";
import { describeFlows, measuredFlows, rounded, slowdownOf, toUs } from "./statistics.js";

function flowRecord({ job, times, idealPs }: JobResults, row: number): FlowRecord {
  const startPs = times.startPs[row];
  const fctPs = times.endPs[row] - startPs;
  const finished = !Number.isNaN(fctPs);
  return {
    job: job.name,
    src: job.flows.src[row],
    dst: job.flows.dst[row],
    bytes: job.flows.bytes[row],
    startUs: Number.isNaN(startPs) ? null : toUs(startPs),
    fctUs: finished ? toUs(fctPs) : null,
    idealUs: finished ? toUs(idealPs[row]) : null,
    slowdown: finished ? rounded(slowdownOf(fctPs, idealPs[row])) : null,
  };
}

export function flowRecords({ jobs }: Results): FlowRecord[] {
  return jobs.flatMap((job) => Array.from(job.idealPs, (_, row) => flowRecord(job, row)));
}

export function* flowsCsv({ jobs }: Results): Iterable<string> {
  yield "job,src,dst,bytes,start_us,fct_us,ideal_us,slowdown\n";
  for (const job of jobs) {
    const name = textCell(job.job.name);
    for (let row = 0; row < job.job.flows.count; row++) {
      const { src, dst, bytes, startUs, fctUs, idealUs, slowdown } = flowRecord(job, row);
      yield `${name},${src},${dst},${bytes},${startUs ?? ""},${fctUs ?? ""},${idealUs ?? ""},${slowdown ?? ""}\n`;
    }
  }
}

export function* linkRecords(results: Results): Iterable<LinkRecord> {
  const { wiring } = results.model.routes;
  const { payloadBytes, peakQueueBytes, pausedPs, marks, drops, trims } = results.ports;
  const cables = wiring.cableNumbers();
  for (let port = 0; port < wiring.portCount; port++) {
    // Spread into the record, these would make it ten times slower to build.
    const { from, to } = endNames(wiring, port);
    yield {
      from,
      to,
      cable: cables[port],
      payloadBytes: payloadBytes[port],
      utilization: rounded(utilizationOf(results, port)),
      peakQueueBytes: peakQueueBytes[port],
      pausedUs: toUs(pausedPs[port]),
      marks: marks[port],
      drops: drops[port],
      trims: trims[port],
    };
  }
}

export function* linksCsv(results: Results): Iterable<string> {
  yield "from,to,cable,payload_bytes,utilization,peak_queue_bytes,paused_us,marks,drops,trims\n";
  for (const link of linkRecords(results)) {
    const { from, to, cable, payloadBytes, utilization, peakQueueBytes, pausedUs, marks, drops, trims } = link;
    yield `${textCell(from)},${textCell(to)},${cable},${payloadBytes},${utilization},${peakQueueBytes},${pausedUs},${marks},${drops},${trims}\n`;
  }
}

export function statsRecords(results: Results): StatsRecord[] {
  const { sizeBins } = results.model.experiment.scenario.measure;
  return results.jobs.flatMap((job) =>
    binBySize(measuredFlows(results, job), sizeBins).flatMap((bin) => {
      const { unfinished, fctUs, slowdown } = describeFlows([bin]);
      const group = { job: job.job.name, sizeFrom: bin.fromBytes ?? null, sizeTo: bin.toBytes ?? null };
      return Object.entries({ fct_us: fctUs, slowdown }).map(([metric, spread]) => ({
        ...group,
        metric,
        unfinished,
        ...spread,
      }));
    }),
  );
}

export const STATS_HEADER = "job,size_from,size_to,metric,count,unfinished,mean,p50,p95,p99,max";

export function statsLine(record: StatsRecord): string {
  const { job, sizeFrom, sizeTo, metric, count, unfinished, mean, p50, p95, p99, max } = record;
  const figures = [count, unfinished, mean, p50, p95, p99, max].map(numberCell);
  return [textCell(job), numberCell(sizeFrom), numberCell(sizeTo), metric, ...figures].join();
}

export function* statsCsv(results: Results): Iterable<string> {
  for (const line of [STATS_HEADER, ...statsRecords(results).map(statsLine)]) yield `${line}\n`;
}
