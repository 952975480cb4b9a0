/** An experiment of htsim's RoCE program as a scenario. */
import { existsSync } from "node:fs";
import { InputError, type Warn } from "../settings/errors.js";
import { LIMITS } from "../settings/limits.js";
import { formatBytes, formatRate, formatTime, PS_PER_US } from "../settings/units.js";
import { hostsOf } from "../topology/topology.js";
import { readFlowFile } from "./flow-file.js";
import { type HtsimFlag, HtsimFlags } from "./htsim-flags.js";
import { readTopologyFile } from "./topology-file.js";

const MAX_DELAY_US = LIMITS.linkDelayPs / PS_PER_US;
const MAX_PACKETS = 1_000_000_000;

const COMMENTS = {
  "fabric.framing": "Every packet is padded to full size, and pauses take no bandwidth. Delete this for true framing.",
  "transport.balancing": "The hash is not htsim's, so single flows differ from it as they do between its seeds.",
  "transport.timeout": "htsim has no retransmission timer.",
  stop: "From -end, which is 1,000 us by default.",
};

/** `refer` turns the path of an input file into what the scenario should say. */
export function convertHtsim(args: readonly string[], refer: (path: string) => string, warn: Warn) {
  const flags = new HtsimFlags(args, warn);
  const { flowPath, flowFile, hosts } = readMatrix(flags);
  const givenMbps = flags.decimal("linkspeed", "Mb/s", LIMITS.minRateBps / 1e6, LIMITS.maxRateBps / 1e6);
  const rateBps = Math.round((givenMbps ?? 100_000) * 1e6);
  const file = readTopology(flags, hosts, rateBps);
  const { mtuBytes, startUnit } = chooseTree(
    flags,
    flowFile.flows.startPs.some((startPs) => startPs > 0),
  );
  const switchDelay = delayOf(flags, "switch_latency", 0);
  const markAbove = flags.whole("dcqcn", 0, MAX_PACKETS);
  const threshold = formatBytes((markAbove ?? 0) * mtuBytes);
  const settings = {
    seed: flags.whole("seed", 0, Number.MAX_SAFE_INTEGER) ?? 13,
    topology: file
      ? { kind: "file", path: refer(file.path) }
      : { ...shapeOf(flags, hosts), rate: formatRate(rateBps), delay: delayOf(flags, "hop_latency", 1) },
    fabric: {
      kind: "roce",
      mtu: `${mtuBytes}B`,
      framing: { header: "64B", minPayload: `${mtuBytes}B`, ack: "64B", pause: "0B" },
      switchDelay: file ? undefined : switchDelay,
      pfc: pfcOf(flags, mtuBytes),
      ecn: markAbove === undefined ? "off" : { kmin: threshold, kmax: threshold, pmax: 1 },
    },
    transport: {
      congestion:
        markAbove === undefined ? (file?.isThrottled ? { kind: "none", rate: formatRate(rateBps) } : "none") : DCQCN,
      balancing: "ecmp",
      ackPriority: "data",
      timeout: "never",
    },
    jobs: [{ name: "flows", workload: { kind: "flows", path: refer(flowPath), startUnit } }],
    stop: formatTime((flags.whole("end", 1, LIMITS.timePs / PS_PER_US) ?? 1000) * PS_PER_US),
  };
  warnOfFlags(flags);
  for (const [flag, given] of [
    ["switch_latency", switchDelay !== "0us"],
    ["hop_latency", delayOf(flags, "hop_latency", 1) !== "1us"],
  ] as const) {
    if (file && given)
      flags.warnAbout(flag, "has no effect beside -topo, here or in htsim: the file gives the delays.");
  }
  if (flowFile.flows.triggers?.some(({ onReceived }) => onReceived.length > 0)) {
    flags.warnAbout("tm", "uses recv_done_trigger, which htsim_roce never fires. Here it fires.");
  }
  return {
    title: "Imported from an htsim RoCE experiment.",
    settings,
    comments: COMMENTS,
    topology: file?.topology,
    flowFile,
  };
}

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

/** Large matrices are often kept gzipped, while the flags still name the unpacked file. */
function locate(path: string): string {
  return !existsSync(path) && existsSync(`${path}.gz`) ? `${path}.gz` : path;
}

function readMatrix(flags: HtsimFlags) {
  const written = flags.text("tm");
  if (written === undefined) {
    throw new InputError("-tm is missing. Give htsim's flags after --, as in: import htsim -- -nodes 128 -tm perm.cm");
  }
  const flowPath = locate(written);
  // Only whether a start is 0 matters here, and in picoseconds none is out of range.
  const flowFile = readFlowFile(flowPath, "ps", flags.warn);
  const hosts = flowFile.declaredHosts;
  if (hosts === undefined)
    throw flags.error("tm", 'is not an htsim matrix, which begins with a line such as "Nodes 16".');
  if ((flags.whole("nodes", 2, LIMITS.hosts) ?? hosts) !== hosts) {
    throw flags.error("nodes", `does not fit ${flowPath}, which says Nodes ${hosts}. They must be equal.`);
  }
  return { flowPath, flowFile, hosts };
}

/** htsim paces each flow at `-linkspeed` even when a file gives the links' rates. */
function readTopology(flags: HtsimFlags, hosts: number, rateBps: number) {
  const written = flags.text("topo");
  if (written === undefined) return undefined;
  const path = locate(written);
  const { format, topology } = readTopologyFile(path, flags.warn);
  if (format !== "htsim-topology")
    throw flags.error("topo", "is not an htsim topology, which gives Nodes, Tiers and Podsize.");
  const found = hostsOf(topology).length;
  if (found !== hosts)
    throw flags.error("topo", `has ${found} hosts, but the matrix says Nodes ${hosts}. They must be equal.`);
  const hostRateBps = topology.links[0].rateBps;
  const isThrottled = rateBps < hostRateBps;
  if (isThrottled && !flags.has("linkspeed")) {
    const effect = `each flow sends at ${formatRate(rateBps)}, although hosts have ${formatRate(hostRateBps)}`;
    flags.warnAbout("linkspeed", `is not given, so as in htsim ${effect}.`);
  }
  return { path, topology, isThrottled };
}

/** Switches of k ports make a tree of k³/4 hosts in three tiers, or of k²/2 in two. */
function shapeOf(flags: HtsimFlags, hosts: number) {
  const tiers = flags.whole("tiers", 2, 3) ?? 3;
  const hostsFor = (k: number) => (tiers === 3 ? (k * k * k) / 4 : (k * k) / 2);
  let k = 2;
  while (hostsFor(k) < hosts) k += 2;
  if (hostsFor(k) !== hosts) {
    const nearest = [k - 2, k].map(hostsFor).filter(Boolean).join(" or ");
    throw new InputError(`A fat tree of ${tiers} tiers cannot have ${hosts} hosts. Give -nodes ${nearest}, or -topo.`);
  }
  return tiers === 3 ? { kind: "fat-tree", k } : { kind: "leaf-spine", leaves: k, spines: k / 2, hostsPerLeaf: k / 2 };
}

function delayOf(flags: HtsimFlags, flag: HtsimFlag, fallbackUs: number): string {
  return formatTime(Math.round((flags.decimal(flag, "us", 0, MAX_DELAY_US) ?? fallbackUs) * PS_PER_US));
}

/** Broadcom's tree is assumed, unless a flag exists only in the Ultra Ethernet Consortium's. */
function chooseTree(flags: HtsimFlags, hasStartTimes: boolean) {
  const isUec = flags.has("dcqcn") || flags.has("out_of_order");
  const mtuBytes = flags.whole("mtu", 16, LIMITS.mtuBytes) ?? (isUec ? 4000 : 9000);
  if (!flags.has("mtu")) {
    flags.warnAbout(
      "mtu",
      `is not given, so it is ${mtuBytes}. It defaults to 9000 in Broadcom's htsim and 4000 in UEC's.`,
    );
  }
  if (hasStartTimes) {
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

function warnOfFlags(flags: HtsimFlags): void {
  const unmodelled = (flag: HtsimFlag, instead: string) => flags.warnAbout(flag, `is not modelled: ${instead}.`);
  const onlyFirst = (flag: HtsimFlag, words: readonly string[], instead: string): void => {
    if (flags.oneOf(flag, words) !== words[0]) unmodelled(flag, instead);
  };
  const strategies = [
    "ecmp_host",
    "single",
    "ecmp_ar",
    "ecmp_host_ar",
    "ecmp_rr",
    "rr_ecmp",
    "ecmp",
    "perm",
    "rand",
    "pull",
  ];
  onlyFirst("strat", strategies, "switches hash each flow to one path, as with ecmp_host");
  const queues = ["lossless_input", "lossless", "composite", "composite_ecn"];
  onlyFirst("queue_type", queues, "switches pause their inputs and lose nothing, as with lossless_input");
  onlyFirst("host_queue_type", ["fair_prio", "prio", "swift"], "a host's flows take turns, as with fair_prio");
  for (const flag of ["ar_method", "ar_sticky_delta"] as const) {
    if (flags.has(flag) && /_ar$/i.test(flags.text("strat") ?? "")) unmodelled(flag, "routing is not adaptive");
  }
  if (flags.decimal("start_delta", "us", 0, MAX_DELAY_US)) unmodelled("start_delta", "starts get no random delay");
  if (flags.whole("failed", 0, LIMITS.links)) unmodelled("failed", "all links keep their full rate");
  if (flags.has("out_of_order")) unmodelled("out_of_order", "receivers take packets in order only");
  if (flags.has("dcqcn")) {
    flags.warnAbout(
      "dcqcn",
      "becomes standard DCQCN with htsim's constants. Results will differ: htsim's flows share one alpha.",
    );
  }
}
