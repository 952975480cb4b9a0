import { ATP_FRAGMENT_BYTES } from "../../aggregation/setup.js";
import { withLateDefault } from "../../base/settings/defaults.js";
import { LIMITS } from "../../base/settings/limits.js";
import {
  integer,
  list,
  number,
  oneOf,
  optional,
  type Quantity,
  rate,
  required,
  section,
  size,
  text,
  time,
  toBytes,
  value,
  withDefault,
  within,
} from "../../base/settings/schema.js";
import { mayHaveGpuServers } from "../../topology/generators/registry.js";
import { host } from "../../topology/host-settings.js";
import { ALGORITHMS } from "../collectives/algorithms.js";
import { IN_NETWORK, MOST_CHANNELS } from "../collectives/group-layout.js";
import type { Collective } from "../collectives/kinds.js";
import { SLOTTED_SCHEDULES } from "../exchange/planner/exchange.js";
import { exchangeFields, onePacket } from "../exchange/settings.js";
import { trainingFields } from "../training/settings.js";
import { CHAKRA_DEFAULTS, DIALECTS, MOST_NICS } from "./schedule.js";

/** The default comes first. */
export function algorithmsOf(kind: Collective): string[] {
  const others = kind === "all-to-all" ? SLOTTED_SCHEDULES : kind === "all-reduce" ? [IN_NETWORK] : [];
  return [...Object.keys(ALGORITHMS[kind]), ...others];
}

/** Undefined where the fabric may have GPU servers, since each group's channels then follow from its seats. */
export const defaultChannels = ({ topology }: { topology: { kind: string } }) =>
  mayHaveGpuServers(topology.kind) ? undefined : 1;

export const serverFragment = ({ fabric: { mtu } }: { fabric: { mtu: Quantity } }) =>
  toBytes(mtu) < ATP_FRAGMENT_BYTES ? mtu : `${ATP_FRAGMENT_BYTES}B`;

function common(kind: Collective, what: string) {
  const names = algorithmsOf(kind);
  return {
    algorithm: withDefault(oneOf(...names), names[0], what),
    iterations: withDefault(integer(1, LIMITS.operations), 1, "Each rank repeats its work this many times"),
    channels: withLateDefault(
      integer(1, MOST_CHANNELS),
      defaultChannels,
      "Slices of a collective that run side by side; by default 1, or for a ring of GPU servers one for each NIC",
    ),
    queuePairs: withDefault(
      integer(1, LIMITS.queuePairs),
      1,
      "Connections over which a collective splits each message",
    ),
  };
}

const collective = (kind: Collective) => ({
  size: required(size(), "The whole buffer, as in nccl-tests"),
  ...common(kind, "How it is carried out"),
});

const rooted = (kind: Collective) => ({
  ...collective(kind),
  root: withDefault(integer(0, LIMITS.hosts), 0, "The rank that has, or gets, the whole buffer"),
});

const fragment = (fallback: typeof onePacket, what: string) => ({
  fragment: withLateDefault(size(4, LIMITS.mtuBytes), fallback, what),
});
const inNetwork = () => fragment(onePacket, "With the algorithm in-network: payload in a packet; the MTU by default");

const application = () => ({
  ...inNetwork(),
  ...common("all-reduce", "How its all-reduces are carried out"),
  scale: withDefault(number(1e-12, 1e6), 1, "Multiplies every size and compute time"),
});

const MOST_DIMENSIONS = 32;

const isName = (input: unknown) => Number.isInteger(input) || (typeof input === "string" && input !== "");

const groupNames = () =>
  value<string | number | (string | number)[]>(
    "all, the name of a process group, or a list of such names",
    { type: ["string", "integer", "array"] },
    (input) => (Array.isArray(input) ? input.length > 0 && input.every(isName) : isName(input)),
  );

const dimensionSizes = () =>
  value<number[]>(
    `a list of 1 to ${MOST_DIMENSIONS} whole numbers above 0, such as [8, 4]`,
    { type: "array", items: { type: "integer", minimum: 1 } },
    (input) =>
      Array.isArray(input) &&
      within(input.length, 1, MOST_DIMENSIONS) &&
      input.every((ranks) => Number.isInteger(ranks) && ranks > 0),
  );

/** The workloads in which ranks wait for each other. */
export const rankWorkloads = {
  "all-reduce": { ...collective("all-reduce"), ...inNetwork() },
  "parameter-server": {
    server: optional(host(), "One of the fabric's hosts, beside the job's own; the last free one by default"),
    size: required(size(), "Bytes of gradient from each worker in each iteration"),
    compute: withDefault(time(), "0us", "Time that a worker computes before each gradient"),
    iterations: common("barrier", "").iterations,
    ...fragment(serverFragment, "Payload in a packet, and in a switch's slot; 248B by default"),
  },
  "all-gather": collective("all-gather"),
  "reduce-scatter": collective("reduce-scatter"),
  "all-to-all": {
    ...collective("all-to-all"),
    size: optional(size(), "The whole buffer, as in nccl-tests"),
    ...exchangeFields(),
  },
  broadcast: rooted("broadcast"),
  reduce: rooted("reduce"),
  gather: rooted("gather"),
  scatter: rooted("scatter"),
  barrier: { iterations: common("barrier", "").iterations },
  trace: {
    path: required(text("the path of a trace"), "A Chakra folder, or a GOAL, AICB or MSCCL file"),
    groups: optional(text("the path of a JSON file"), "Chakra: the process groups, if they are not beside the trace"),
    defaultGroup: optional(groupNames(), "Chakra: where a collective with no pg_name runs; all, or names of groups"),
    dimensions: optional(dimensionSizes(), "Chakra: the ranks along each dimension of involved_dim, innermost first"),
    memoryRate: optional(rate(), "Chakra: the rate of memory and storage nodes that give no duration"),
    size: optional(size(), "MSCCL: the whole buffer"),
    dialect: optional(oneOf(...DIALECTS), "AICB: the simulator that the file is for, where the file does not show it"),
    nics: optional(
      integer(1, MOST_NICS),
      "GOAL: adapters of a rank, each a host; by default as many as its sends name",
    ),
    flops: withLateDefault(
      number(1, 1e21),
      CHAKRA_DEFAULTS.flops,
      "Chakra: operations a second, for nodes that give no duration",
    ),
    elementBytes: withLateDefault(
      number(0.125, 1024),
      CHAKRA_DEFAULTS.elementBytes,
      "Chakra: bytes in each unit of comm_size; 1 by default",
    ),
    ...application(),
  },
  training: { ...trainingFields, ...application() },
};

const straggler = section({
  rank: required(integer(0, LIMITS.hosts), "Which rank"),
  delay: withDefault(time(), "0us", "It starts this much later than the job"),
  slowdown: withDefault(number(1, 1e6), 1, "Its compute takes this many times as long"),
});

export const stragglersSchema = list(straggler, "a list of { rank, delay, slowdown }", LIMITS.hosts);
