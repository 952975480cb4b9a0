/** The hosts' side of an ns-3 config, as a scenario's `transport`. */
import { formatBytes, formatRate, formatTime, PS_PER_NS } from "../../base/settings/units.js";
import type { Routes } from "../../routing/routes.js";
import type { Ns3Config } from "./config.js";

export type Ns3Algorithm = "none" | "dcqcn" | "hpcc" | "timely" | "dctcp";

const PINT_MODE = 10;
/** ASTRA-sim ships this mode, for which its simulator has no algorithm. */
const ASTRA_SIM_MODE = 12;
const MODES = new Map<number, Ns3Algorithm>([
  [0, "none"],
  [1, "dcqcn"],
  [3, "hpcc"],
  [7, "timely"],
  [8, "dctcp"],
  [ASTRA_SIM_MODE, "none"],
]);

const TELEMETRY_HOPS = 5;
const TELEMETRY_RATES_BPS = [25e9, 50e9, 100e9, 200e9, 400e9];

export interface Ns3Fabric {
  readonly routes: Routes;
  readonly mtuBytes: number;
  /** Of the lowest-numbered host. */
  readonly hostRateBps: number;
  readonly switchPortRatesBps: readonly number[];
  readonly losesPackets: boolean;
  readonly maxRttNs: number;
  readonly maxBdpBytes: number;
}

export function algorithmOf(config: Ns3Config): Ns3Algorithm {
  const mode = config.need("CC_MODE", 1);
  const algorithm = MODES.get(mode);
  if (algorithm === undefined) {
    const what = mode === PINT_MODE ? "HPCC-PINT" : "the algorithm of another fork";
    const known = "0 (none), 1 (DCQCN), 3 (HPCC), 7 (TIMELY) or 8 (DCTCP)";
    throw config.error("CC_MODE", `asks for ${what}, which is not modelled. Write ${known}.`);
  }
  if (mode === ASTRA_SIM_MODE) config.warnAbout("CC_MODE", "is no congestion control, as in ASTRA-sim's ns-3.");
  return algorithm;
}

/** Keys that are left out get the program's own defaults or, where it has none that work, its launcher's values. */
export function transportOf(config: Ns3Config, algorithm: Ns3Algorithm, fabric: Ns3Fabric) {
  const { maxRttNs, maxBdpBytes } = fabric;
  const isGlobal = (config.get("GLOBAL_T") ?? true) && maxRttNs > 0;
  const hasWindow = config.need("HAS_WIN", 1);
  if (algorithm === "hpcc" && !hasWindow) {
    config.warnAbout("HAS_WIN", "leaves HPCC no window to measure queues by: the bandwidth-delay product is used.");
  }
  const window = hasWindow ? (isGlobal ? formatBytes(maxBdpBytes) : "1bdp") : "unlimited";
  const control = algorithm !== "none" && {
    ...PARAMETERS[algorithm](config, fabric),
    minRate: formatRate(Math.max(1, config.need("MIN_RATE", "100Mb/s"))),
  };
  const follows = control && hasWindow && { windowFollowsRate: config.need("VAR_WIN", 0) };
  // With neither a bound on the rate nor a window, marks slow no flow.
  const isIdle = config.get("RATE_BOUND") === false && !hasWindow && ["dcqcn", "dctcp"].includes(algorithm);
  if (isIdle) config.warnAbout("RATE_BOUND", "leaves flows without a window no congestion control, as in ns-3.");
  return {
    congestion: isIdle ? { kind: "none", window } : { kind: algorithm, ...control, window, ...follows },
    balancing: { kind: "ecmp", hashSeed: "node-number" },
    ackPriority: config.need("ACK_HIGH_PRIO", 0) ? "nic" : "data",
    pacing: config.get("RATE_BOUND") ?? true,
    baseRtt: isGlobal ? formatTime(maxRttNs * PS_PER_NS) : "path",
    timeout: fabric.losesPackets ? "auto" : "never",
    nackInterval: "500us",
  };
}

function step(config: Ns3Config, key: "RATE_AI" | "RATE_HAI", { hostRateBps }: Ns3Fabric, divisor: number): string {
  return formatRate(config.need(key, formatRate(Math.max(1000, Math.round(hostRateBps / divisor)))));
}

/** Left out, the gain is 0 there, and alpha stays at 1. */
const gainOf = (config: Ns3Config) => config.need("EWMA_GAIN", 0);

const PARAMETERS = {
  dcqcn: (config: Ns3Config, fabric: Ns3Fabric) => ({
    notifyBy: "ack",
    gain: gainOf(config),
    alphaPeriod: formatTime(config.need("ALPHA_RESUME_INTERVAL", 55)),
    cutPeriod: formatTime(config.need("RATE_DECREASE_INTERVAL", 4)),
    increasePeriod: formatTime(config.need("RP_TIMER", 300)),
    fastRecoverySteps: config.need("FAST_RECOVERY_TIMES", 5),
    additiveIncrease: step(config, "RATE_AI", fabric, 5000),
    hyperIncrease: step(config, "RATE_HAI", fabric, 500),
    clampTarget: config.need("CLAMP_TARGET_RATE", 0),
  }),

  hpcc(config: Ns3Config, fabric: Ns3Fabric) {
    const { longestPathSwitches } = fabric.routes;
    if (longestPathSwitches > TELEMETRY_HOPS) {
      const problem = `records ${TELEMETRY_HOPS} hops in ns-3, but a path has ${longestPathSwitches} switches`;
      config.warnAbout("CC_MODE", `${problem}. Here packets are longer, and record them all.`);
    }
    const unknownRates = fabric.switchPortRatesBps.filter((rateBps) => !TELEMETRY_RATES_BPS.includes(rateBps));
    if (unknownRates.length > 0) {
      const rates = unknownRates.map(formatRate).join(", ");
      config.warnAbout("CC_MODE", `cannot report links of ${rates} in ns-3. Here switches report their true rates.`);
    }
    const multiple = config.need("INT_MULTI", 1);
    return {
      targetUtilization: config.need("U_TARGET", 0.95),
      additiveIncrease: step(config, "RATE_AI", fabric, 2500),
      maxStage: config.need("MI_THRESH", 5),
      fastReact: config.need("FAST_REACT", 1),
      sampleFeedback: config.get("SAMPLE_FEEDBACK") ?? false,
      ratePerHop: config.need("MULTI_RATE", 1),
      hops: Math.max(TELEMETRY_HOPS, longestPathSwitches),
      byteUnit: 128 * multiple,
      queueUnit: 80 * multiple,
    };
  },

  timely: (config: Ns3Config, fabric: Ns3Fabric) => ({
    weight: 0.875,
    beta: 0.8,
    lowRtt: "50us",
    highRtt: "500us",
    minRtt: "20us",
    additiveIncrease: step(config, "RATE_AI", fabric, 1000),
    hyperIncrease: step(config, "RATE_HAI", fabric, 200),
    hyperAfter: 5,
  }),

  dctcp: (config: Ns3Config) => ({
    gain: gainOf(config),
    // In a scenario, 0 would mean one packet a round trip.
    additiveIncrease: formatRate(Math.max(1, config.need("DCTCP_RATE_AI", "1000Mb/s"))),
  }),
};
