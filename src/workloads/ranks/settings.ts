import { ATP_FRAGMENT_BYTES } from "../../aggregation/setup.js";
import { withLateDefault } from "../../base/settings/defaults.js";
import { LIMITS } from "../../base/settings/limits.js";
import {
  integer,
  list,
  number,
  oneOf,
  type Quantity,
  required,
  section,
  size,
  time,
  toBytes,
  withDefault,
} from "../../base/settings/schema.js";
import { mayHaveGpuServers } from "../../topology/generators/registry.js";
import { ALGORITHMS } from "../collectives/algorithms.js";
import { IN_NETWORK, MOST_CHANNELS } from "../collectives/group-layout.js";
import type { Collective } from "../collectives/kinds.js";
import { SLOTTED_SCHEDULES } from "../exchange/planner/exchange.js";
import { onePacket } from "../exchange/settings.js";
import { iterationsField } from "../workload.js";

/** The default comes first. */
export function algorithmsOf(kind: Collective): string[] {
  const others = kind === "all-to-all" ? SLOTTED_SCHEDULES : kind === "all-reduce" ? [IN_NETWORK] : [];
  return [...Object.keys(ALGORITHMS[kind]), ...others];
}

/** Undefined where the fabric may have GPU servers, since each group's channels then follow from where its ranks are. */
export const defaultChannels = ({ topology }: { topology: { kind: string } }) =>
  mayHaveGpuServers(topology.kind) ? undefined : 1;

export const serverFragment = ({ fabric: { mtu } }: { fabric: { mtu: Quantity } }) =>
  toBytes(mtu) < ATP_FRAGMENT_BYTES ? mtu : `${ATP_FRAGMENT_BYTES}B`;

export function rankFields(kind: Collective, what: string) {
  const names = algorithmsOf(kind);
  return {
    algorithm: withDefault(oneOf(...names), names[0], what),
    ...iterationsField(),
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

export const fragmentField = (fallback: typeof onePacket, what: string) => ({
  fragment: withLateDefault(size(4, LIMITS.mtuBytes), fallback, what),
});
export const inNetworkFields = () =>
  fragmentField(onePacket, "With the algorithm in-network: payload in a packet; the MTU by default");

export const applicationFields = () => ({
  ...inNetworkFields(),
  ...rankFields("all-reduce", "How its all-reduces are carried out"),
  scale: withDefault(number(1e-12, 1e6), 1, "Multiplies every size and compute time"),
});

const straggler = section({
  rank: required(integer(0, LIMITS.hosts), "Which rank"),
  delay: withDefault(time(), "0us", "It starts this much later than the job"),
  slowdown: withDefault(number(1, 1e6), 1, "Its compute takes this many times as long"),
});

export const stragglersSchema = list(straggler, "a list of { rank, delay, slowdown }", LIMITS.hosts);
