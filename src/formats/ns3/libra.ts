/** What the simulator of LIBRA's authors, a fork of HPCC's, does differently at its hosts. */
import { formatTime, PS_PER_NS } from "../../base/settings/units.js";
import type { Ns3Config, Ns3Key } from "./config.js";
import { type Ns3Algorithm, type Ns3Fabric, transportOf } from "./transport.js";

/** The segment's address and the real destination. */
export const SEGMENT_HEADER_BYTES = 8;

/** One above HPCC's, so ECMP makes other flows collide. */
export const FIRST_ADDRESS = "11.0.0.2";

/** ENABLE_PFC is not among them, since ConWeave has it too. */
const OWN_KEYS: readonly Ns3Key[] = [
  "ENABLE_SEANET",
  "SW_FAST_CNP",
  "RETRANSMISSION_TIME_FACTOR",
  "RDMA_HW_DEBUG_LOG",
  "SWITCH_DEBUG_LOG",
];

interface LibraMode {
  readonly sprays: boolean;
  /** Leaves tell senders which path is congested. */
  readonly notifies: boolean;
}

/** Undefined for a config of another simulator. */
export function libraModeOf(config: Ns3Config): LibraMode | undefined {
  if (OWN_KEYS.every((key) => config.get(key) === undefined)) return undefined;
  return { sprays: config.need("ENABLE_SEANET", 0), notifies: config.need("SW_FAST_CNP", 0) };
}

export function libraTransportOf(config: Ns3Config, mode: LibraMode, algorithm: Ns3Algorithm, fabric: Ns3Fabric) {
  // There, leaves notify in place of marking, so an incast sends DCQCN no CNP. Here it would, and would throttle it.
  const isWhole = mode.sprays && mode.notifies && algorithm === "dcqcn";
  const {
    congestion,
    balancing,
    nackInterval: _,
    ...shared
  } = transportOf(config, isWhole ? "none" : algorithm, fabric);
  const spraying = { kind: "libra", gain: mode.notifies ? undefined : 0, header: SEGMENT_HEADER_BYTES, segment: 0 };
  const timeoutNs = Math.round(config.need("RETRANSMISSION_TIME_FACTOR", 20) * fabric.maxRttNs);
  warnOfMode(config, mode, isWhole);
  return {
    congestion: isWhole ? libraControl(config, congestion.window) : congestion,
    balancing: mode.sprays ? spraying : balancing,
    recovery: "selective",
    ...shared,
    timeout: formatTime(timeoutNs * PS_PER_NS),
  };
}

function libraControl(config: Ns3Config, window: string) {
  if (window !== "unlimited") return { kind: "libra", window };
  throw config.error("HAS_WIN", "is not modelled: congestion control libra needs a window. Write 1.");
}

function warnOfMode(config: Ns3Config, { sprays, notifies }: LibraMode, isWhole: boolean): void {
  if (!sprays) {
    if (notifies) throw config.error("SW_FAST_CNP", "is not modelled without ENABLE_SEANET 1. Write 0, or set both.");
    return;
  }
  config.warnAbout(
    "ENABLE_SEANET",
    "takes paths in turn, and the window counts packets in flight. " +
      "The authors' code draws paths at random, and its window runs from the first gap.",
  );
  if (isWhole) {
    config.warnAbout(
      "SW_FAST_CNP",
      "selects LIBRA after the paper's design, not the authors' code: queueing delay moves weight between paths, " +
        "and delay that all paths share shrinks the window. The DCQCN keys, VAR_WIN and the ECN maps have no effect. " +
        "For its balancer under this file's DCQCN, import with SW_FAST_CNP 0 and delete transport.balancing.gain.",
    );
  } else if (notifies) {
    config.warnAbout(
      "SW_FAST_CNP",
      "selects LIBRA's balancer, which follows queueing delay. Leaves mark as usual, and send no notifications. " +
        "CC_MODE 1 would select LIBRA's congestion control too.",
    );
  }
}
