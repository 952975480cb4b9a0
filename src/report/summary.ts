import type { JobCounters } from "../network/counters.js";
import type { Results } from "../simulation/results.js";
import { FORMAT_VERSION } from "../simulation/scenario.js";
import { type Distribution, describeDelaysUs, describeFlows, measuredFlows, toUs } from "./statistics.js";
import { explainUnfinished, type Finding } from "./unfinished.js";

export type Spread = Pick<Distribution, "mean" | "p50" | "p99" | "max">;

/** The content of summary.json. docs/results.md describes each field. */
export interface Summary {
  readonly formatVersion: number;
  readonly status: "complete" | "incomplete";
  readonly durationUs: number;
  readonly fabric: {
    readonly hosts: number;
    readonly switches: number;
    readonly links: number;
    readonly bufferBytes: number;
  };
  readonly flows: {
    readonly total: number;
    readonly finished: number;
    readonly measured: number;
    readonly fctUs: Spread;
    readonly slowdown: Spread;
  };
  readonly packets: Readonly<
    Record<"data" | "dropped" | "trimmed" | "resent" | "marked" | "pauses" | "timeouts" | "notifications", number>
  > & { readonly delayUs: Spread };
  readonly jobs: readonly {
    readonly name: string;
    readonly startUs: number;
    readonly durationUs: number;
    readonly flows: number;
    readonly finished: number;
    readonly deliveredBytes: number;
    readonly fctUs: Spread;
    readonly slowdown: Spread;
  }[];
  readonly findings: readonly Finding[];
}

const spread = ({ mean, p50, p99, max }: Distribution): Spread => ({ mean, p50, p99, max });
const total = (column: Float64Array): number => column.reduce((sum, count) => sum + count, 0);

export function summarise(results: Results): Summary {
  const { model, jobs, ports } = results;
  const { nodes, links } = model.experiment.topology;
  const switches = nodes.filter((node) => node.isSwitch).length;
  const groups = jobs.map((job) => measuredFlows(results, job));
  const all = describeFlows(groups);
  const counted = (key: keyof JobCounters) => jobs.reduce((sum, job) => sum + job.counters[key], 0);
  return {
    formatVersion: FORMAT_VERSION,
    status: results.ending.cause === "finished" ? "complete" : "incomplete",
    durationUs: toUs(results.endPs - results.startPs),
    fabric: {
      hosts: nodes.length - switches,
      switches,
      links: links.length,
      bufferBytes: model.bufferBytes.reduce((largest, bytes) => Math.max(largest, bytes), 0),
    },
    flows: {
      total: jobs.reduce((sum, { job }) => sum + job.flows.count, 0),
      finished: jobs.reduce((sum, { finished }) => sum + finished, 0),
      measured: all.fctUs.count + all.unfinished,
      fctUs: spread(all.fctUs),
      slowdown: spread(all.slowdown),
    },
    packets: {
      data: counted("data"),
      dropped: total(ports.drops),
      trimmed: 0,
      resent: counted("resent"),
      marked: total(ports.marks),
      pauses: total(ports.pauses),
      timeouts: counted("timeouts"),
      notifications: counted("notifications"),
      delayUs: spread(describeDelaysUs(results.delays)),
    },
    jobs: jobs.map(({ job, startPs, endPs, finished, counters }, index) => {
      const own = jobs.length === 1 ? all : describeFlows([groups[index]]);
      return {
        name: job.name,
        startUs: toUs(startPs),
        durationUs: toUs(endPs - startPs),
        flows: job.flows.count,
        finished,
        deliveredBytes: counters.deliveredBytes,
        fctUs: spread(own.fctUs),
        slowdown: spread(own.slowdown),
      };
    }),
    findings: explainUnfinished(results),
  };
}
