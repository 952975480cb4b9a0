/** The fabric and transport of `htsim_roce`. */
import { LIMITS } from "../../settings/limits.js";
import { formatBytes, formatRate } from "../../settings/units.js";
import type { FlowList } from "../../workloads/flow-list.js";
import { adaptiveRouting } from "./balancing.js";
import { type HtsimFlags, MAX_PACKETS } from "./flags.js";
import { type HtsimNetwork, MAX_DELAY_US } from "./network.js";

const COMMENTS = {
  "fabric.framing": "Every packet is padded to full size, and pauses take no bandwidth. Delete this for true framing.",
  "transport.timeout": "htsim has no retransmission timer.",
};

/** The constants of the Ultra Ethernet tree's DCQCN. */
const DCQCN = {
  kind: "dcqcn",
  cnpInterval: "50us",
  alphaPeriod: "55us",
  increasePeriod: "55us",
  fastRecoverySteps: 5,
  additiveIncrease: "5%",
  hyperIncrease: "10%",
  clampTarget: true,
};

const STRATEGIES = ["ecmp_host", "single", "ecmp_ar", "ecmp_host_ar", "ecmp_rr", "ecmp", "perm", "rand", "pull"];
const DEFAULT_QUEUE_PACKETS = 15;

export function roceSettings(flags: HtsimFlags, network: HtsimNetwork, flows: FlowList) {
  const { mtuBytes, startUnit } = chooseTree(flags, flows);
  const markAbove = flags.whole("dcqcn", 0, MAX_PACKETS);
  const threshold = formatBytes((markAbove ?? 0) * mtuBytes);
  const fixedRate = fixedRateOf(flags, network);
  const anyOrder = flags.take("out_of_order");
  warnOfFlags(flags);
  return {
    title: "Imported from an htsim RoCE experiment.",
    fabric: {
      kind: "roce",
      mtu: `${mtuBytes}B`,
      framing: {
        header: "64B",
        minPayload: `${mtuBytes}B`,
        ack: "64B",
        selectiveAck: anyOrder ? "0B" : undefined,
        pause: "0B",
      },
      pfc: pfcOf(flags, mtuBytes),
      ecn: markAbove === undefined ? "off" : { kmin: threshold, kmax: threshold, pmax: 1 },
    },
    transport: {
      congestion: markAbove === undefined ? fixedRate : DCQCN,
      balancing: balancingOf(flags, network, mtuBytes),
      recovery: anyOrder ? "selective" : undefined,
      ackPriority: "data",
      timeout: "never",
    },
    startUnit,
    comments: COMMENTS,
  };
}

function fixedRateOf(flags: HtsimFlags, { sendRateBps, clos }: HtsimNetwork) {
  const hostRateBps = clos.tiers[0].rateBps;
  if (sendRateBps >= hostRateBps) return "none";
  if (!flags.has("linkspeed")) {
    const effect = `each flow sends at ${formatRate(sendRateBps)}, although hosts have ${formatRate(hostRateBps)}`;
    flags.warnAbout("linkspeed", `is not given, so as in htsim ${effect}.`);
  }
  return { kind: "none", rate: formatRate(sendRateBps) };
}

/** Broadcom's tree is assumed, unless a flag exists only in the Ultra Ethernet Consortium's. */
function chooseTree(flags: HtsimFlags, flows: FlowList) {
  const isUec = (["dcqcn", "out_of_order", "failed", "nic_burst"] as const).some((flag) => flags.has(flag));
  const mtuBytes = flags.whole("mtu", 16, LIMITS.mtuBytes) ?? (isUec ? 4000 : 9000);
  if (!flags.has("mtu")) {
    flags.warnAbout(
      "mtu",
      `is not given, so it is ${mtuBytes}. It defaults to 9000 in Broadcom's htsim and 4000 in UEC's.`,
    );
  }
  if (flows.startPs.some((startPs) => startPs > 0)) {
    const taken = isUec
      ? "read as microseconds, as in UEC's htsim. Broadcom's ignores them"
      : "ignored, as in Broadcom's htsim_roce. UEC's reads them as microseconds";
    flags.warnAbout("tm", `has start times. They are ${taken}. To choose, set startUnit to us, ns, ps or ignored.`);
  }
  return { mtuBytes, startUnit: isUec ? "us" : "ignored" };
}

function pfcOf(flags: HtsimFlags, mtuBytes: number) {
  const low = flags.whole("pfc_thresholds", 1, MAX_PACKETS, 0) ?? 12;
  const high = flags.whole("pfc_thresholds", 1, MAX_PACKETS, 1) ?? 15;
  if (low > high) throw flags.error("pfc_thresholds", "is not allowed. Expected the low threshold first.");
  return { kind: "static", pauseAbove: formatBytes(high * mtuBytes), resumeBelow: formatBytes(low * mtuBytes) };
}

/** `ecmp_ar` decides for each packet only with `-out_of_order`. Otherwise switches keep flowlets, which ours cannot. */
function balancingOf(flags: HtsimFlags, { clos }: HtsimNetwork, mtuBytes: number) {
  const strategy = flags.oneOf("strat", STRATEGIES);
  // A lossless queue may pass this size, so it only scales the scores of adaptive routing.
  const queueBytes = (flags.whole("q", 1, MAX_PACKETS) ?? DEFAULT_QUEUE_PACKETS) * mtuBytes;
  if (strategy === "ecmp_ar" && flags.has("out_of_order")) return adaptiveRouting(flags, clos, queueBytes);
  flags.onlyFirst("strat", STRATEGIES, "switches hash each flow to one path");
  if (strategy.endsWith("_ar")) {
    for (const flag of ["ar_method", "ar_sticky_delta"] as const) flags.unmodelled(flag, "routing is not adaptive");
  }
  return "ecmp";
}

function warnOfFlags(flags: HtsimFlags): void {
  const queues = ["lossless_input", "lossless", "composite", "composite_ecn"];
  flags.onlyFirst("queue_type", queues, "switches pause their inputs and lose nothing");
  if (flags.decimal("start_delta", "us", 0, MAX_DELAY_US))
    flags.unmodelled("start_delta", "starts get no random delay");
  if ((flags.whole("paths", 1, MAX_PACKETS) ?? 1) > 1) {
    flags.warnAbout("paths", "has no effect, here or in htsim_roce: a flow has one entropy value.");
  }
  flags.unmodelled("nic_burst", "a host's flows take turns of one packet");
  if (flags.has("dcqcn")) {
    flags.warnAbout(
      "dcqcn",
      "becomes standard DCQCN with htsim's constants. Results will differ: htsim's flows share one alpha.",
    );
  }
}
