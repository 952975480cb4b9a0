/** The fabric and transport of `htsim_roce`. */
import { LIMITS } from "../../base/settings/limits.js";
import { formatBytes, formatRate } from "../../base/settings/units.js";
import { adaptiveRouting } from "./balancing.js";
import { type HtsimFlags, MAX_PACKETS } from "./flags.js";
import { type HtsimNetwork, MAX_DELAY_US } from "./network.js";
import { treeOf } from "./trees.js";

const COMMENTS = {
  "fabric.framing": "Every packet is padded to full size, and pauses take no bandwidth. Delete this for true framing.",
  "transport.timeout": "htsim has no retransmission timer.",
};

/**
 * The constants of the Ultra Ethernet tree's DCQCN, which cuts at every CNP. It has no least rate, but its timer re-times
 * a waiting packet. Ours does not, so without a least rate a flow could wait for seconds.
 */
const DCQCN = {
  kind: "dcqcn",
  notifyBy: "cnp",
  gain: 1 / 256,
  cutPeriod: "1ns",
  minRate: "1%",
  window: "unlimited",
  cnpInterval: "50us",
  alphaPeriod: "55us",
  increasePeriod: "55us",
  fastRecoverySteps: 5,
  additiveIncrease: "5%",
  hyperIncrease: "10%",
  clampTarget: true,
};

const OTHER_STRATEGIES = ["single", "ecmp_host_ar", "ecmp_rr", "ecmp", "perm", "rand", "pull"];
const DEFAULT_QUEUE_PACKETS = 15;

export function roceSettings(flags: HtsimFlags, network: HtsimNetwork) {
  const mtuBytes = mtuOf(flags);
  const markAbove = flags.whole("dcqcn", 0, MAX_PACKETS);
  const threshold = formatBytes((markAbove ?? 0) * mtuBytes);
  const fixedRate = fixedRateOf(flags, network);
  const anyOrder = flags.take("out_of_order");
  checkFlags(flags);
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
        cnp: markAbove === undefined ? undefined : "64B",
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

function mtuOf(flags: HtsimFlags): number {
  const mtuBytes = flags.whole("mtu", 16, LIMITS.mtuBytes) ?? (treeOf(flags) === "uec" ? 4000 : 9000);
  if (!flags.has("mtu")) {
    flags.warnAbout(
      "mtu",
      `is not given, so it is ${mtuBytes}. It defaults to 9000 in Broadcom's htsim and 4000 in UEC's.`,
    );
  }
  return mtuBytes;
}

function pfcOf(flags: HtsimFlags, mtuBytes: number) {
  const low = flags.whole("pfc_thresholds", 1, MAX_PACKETS, 0) ?? 12;
  const high = flags.whole("pfc_thresholds", 1, MAX_PACKETS, 1) ?? 15;
  if (low > high) throw flags.error("pfc_thresholds", "is not allowed. Expected the low threshold first.");
  return { kind: "static", pauseAbove: formatBytes(high * mtuBytes), resumeBelow: formatBytes(low * mtuBytes) };
}

/** `ecmp_ar` decides for each packet only with `-out_of_order`. Otherwise switches keep flowlets, which ours cannot. */
function balancingOf(flags: HtsimFlags, { clos }: HtsimNetwork, mtuBytes: number) {
  const strategy = flags.modelled("strat", ["ecmp_host", "ecmp_ar"], OTHER_STRATEGIES);
  // A lossless queue may pass this size, so it only scales the scores of adaptive routing.
  const queueBytes = (flags.whole("q", 1, MAX_PACKETS) ?? DEFAULT_QUEUE_PACKETS) * mtuBytes;
  if (strategy === "ecmp_host") return "ecmp";
  if (!flags.has("out_of_order")) flags.refuse("strat", "Give ecmp_host, or add -out_of_order to route each packet.");
  return adaptiveRouting(flags, clos, queueBytes);
}

function checkFlags(flags: HtsimFlags): void {
  flags.modelled("queue_type", ["lossless_input"], ["lossless", "composite", "composite_ecn"]);
  if (flags.decimal("start_delta", "us", 0, MAX_DELAY_US)) {
    flags.refuse("start_delta", "Leave it out, and give the flows their start times in the matrix.");
  }
  if ((flags.whole("nic_burst", 1, MAX_PACKETS) ?? 1) > 1) flags.refuse("nic_burst", "Give 1.");
  if ((flags.whole("paths", 1, MAX_PACKETS) ?? 1) > 1) {
    flags.warnAbout("paths", "has no effect, here or in htsim_roce: a flow has one entropy value.");
  }
  if (flags.has("dcqcn")) {
    flags.warnAbout(
      "dcqcn",
      "becomes standard DCQCN with htsim's constants. Results will differ: htsim's flows share one alpha.",
    );
  }
}
