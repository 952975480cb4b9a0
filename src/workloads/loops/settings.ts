import { withLateDefault } from "../../base/settings/defaults.js";
import { LIMITS } from "../../base/settings/limits.js";
import {
  flag,
  integer,
  list,
  oneOf,
  optional,
  quantity,
  rate,
  required,
  share,
  size,
  text,
  time,
  withDefault,
  within,
} from "../../base/settings/schema.js";
import { parseRateBps, parseShare } from "../../base/settings/units.js";
import { hostList } from "../../topology/host-settings.js";
import { SERVER_LAYOUTS } from "../placement/placement.js";

export const STORAGE_DEFAULTS = { layout: "isolated", operation: "write", burst: 1 } as const;

const loop = () => ({
  interval: withDefault(time(), "0us", "The pause after an operation ends"),
  iterations: withDefault(integer(1, LIMITS.operations), 1, "Each rank repeats its work this many times"),
  jitter: withDefault(share(), 0.05, "Each pause varies by up to this share, either way"),
  stagger: withDefault(flag(), true, "Each rank starts at a random time within one interval"),
});

/** The workloads in which each host repeats an operation and a pause. */
export const loopWorkloads = {
  pairs: { size: required(size(), "Bytes that each rank sends to its partner"), ...loop() },
  stencil: {
    size: required(size(), "Bytes that each rank sends to each neighbour"),
    grid: optional(
      list(integer(1, LIMITS.hosts), "a list of sides, such as [8, 4, 4]", 8),
      "Ranks along each side; by default three sides, as even as can be",
    ),
    ...loop(),
  },
  storage: {
    servers: optional(
      hostList("a count of servers, or a list of their numbers or names"),
      "Hosts beside the job's own; a trace's targets by default",
    ),
    layout: withLateDefault(
      oneOf(...SERVER_LAYOUTS),
      STORAGE_DEFAULTS.layout,
      "Where a count of servers is placed; isolated by default",
    ),
    size: optional(size(), "Bytes in each request"),
    path: optional(text("the path of a Darshan trace"), "The output of darshan-dxt-parser, in place of size"),
    operation: withLateDefault(
      oneOf("write", "read"),
      STORAGE_DEFAULTS.operation,
      "What requests do; write by default",
    ),
    burst: withLateDefault(
      integer(1, LIMITS.operations),
      STORAGE_DEFAULTS.burst,
      "Requests one after another between pauses; 1 by default",
    ),
    stripes: withDefault(
      integer(1, LIMITS.hosts),
      1,
      "Servers over which a request, or a file without a layout, is split",
    ),
    drain: optional(rate(), "The rate at which each server stores or fetches data; no limit by default"),
    throttle: withDefault(
      quantity(
        "off, a rate for each client such as 10Gbps, or a share of the servers' rate such as 0.9 or 90%",
        (given) =>
          given === "off" ||
          within(parseShare(given), 1e-6, 100) ||
          within(parseRateBps(given), LIMITS.minRateBps, LIMITS.maxRateBps),
      ),
      "off",
      "Paces each client's data",
    ),
    ...loop(),
  },
};
