import type * as z from "zod/mini";
import { withLateDefault } from "../base/settings/defaults.js";
import { LIMITS } from "../base/settings/limits.js";
import {
  choice,
  flag,
  integer,
  jobName,
  list,
  oneOf,
  optional,
  quantity,
  required,
  section,
  size,
  text,
  time,
  withDefault,
  within,
} from "../base/settings/schema.js";
import { parseShare } from "../base/settings/units.js";
import { host, hostList } from "../topology/host-settings.js";
import type { JobTransportSettings } from "../transport/settings.js";
import { manyToManyFields } from "./exchange/settings.js";
import { BUILT_IN_SIZES } from "./flows/size-distribution.js";
import { loopWorkloads } from "./loops/settings.js";
import { rankWorkloads, stragglersSchema } from "./ranks/settings.js";

const flowSchema = section({
  src: host(),
  dst: host(),
  size: size(),
  start: withDefault(time(), 0, "From the job's start"),
});

export const DEFAULT_START_UNIT = "us";

export const workloadSchema = choice({
  flows: {
    list: optional(list(flowSchema, "a list of { src, dst, size, start }", LIMITS.inlineFlows), "The flows"),
    path: optional(text("the path of a flow file"), "A CSV file, an ns-3 flow file or an htsim matrix"),
    startUnit: withLateDefault(
      oneOf("us", "ns", "ps", "ignored"),
      DEFAULT_START_UNIT,
      "What start means in an htsim matrix; us by default",
    ),
    dialect: optional(
      oneOf("hpcc", "conweave", "dcqcn"),
      "Whose columns an ns-3 flow file has; by default its numbers tell",
    ),
  },
  permutation: { size: required(size(), "Bytes that each host sends to one other") },
  incast: { size: required(size(), "Bytes that each other host sends to rank 0") },
  poisson: {
    sizes: withDefault(
      quantity(
        `${[...BUILT_IN_SIZES.keys()].join(", ")}, one size such as 64KB, or the path of a distribution`,
        Boolean,
      ),
      "web-search",
      "Flow sizes",
    ),
    unit: optional(size(1), "What the sizes in a distribution's file count, such as 1460B for packets or 1B for bytes"),
    load: required(
      quantity("a share of the hosts' link rate, above 0 and at most 2, such as 0.5 or 50%", (load) =>
        within(parseShare(load), 1e-9, 2),
      ),
      "Payload over the total link rate of the job's hosts",
    ),
    duration: required(time(1), "How long flows keep arriving"),
    fanIn: withDefault(integer(1, LIMITS.hosts), 1, "Senders in each arrival"),
  },
  "many-to-many": manyToManyFields,
  ...loopWorkloads,
  ...rankWorkloads,
});

export type WorkloadSettings = z.output<typeof workloadSchema>;

export function jobSchema(transport: z.ZodMiniType<JobTransportSettings>) {
  return section({
    name: optional(jobName(), "Names the job in results, and seeds its traffic and placement"),
    hosts: withDefault(
      hostList("a count of hosts, a list of their numbers or names, free or all"),
      "free",
      "The job's hosts, in order of rank",
    ),
    placement: withDefault(
      oneOf("packed", "spread", "random", "leaves", "pods"),
      "packed",
      "How hosts are picked when they are not listed",
    ),
    start: withDefault(time(), "0us", "When the job begins"),
    lane: withDefault(integer(0, LIMITS.lanes - 1), 0, "Priority class: each has its own queues and pauses"),
    background: optional(flag(), "The job repeats until the others have finished"),
    stragglers: optional(stragglersSchema, "Ranks that start late or compute slowly"),
    transport: optional(transport, "Settings that replace the scenario's transport for this job"),
    workload: required(workloadSchema, "What the job sends"),
  });
}

export type JobSettings = Omit<z.output<ReturnType<typeof jobSchema>>, "name"> & { readonly name: string };
