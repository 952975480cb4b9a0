/** An experiment of the HPCC simulator, or of one of its forks, as a scenario. */
import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative, resolve } from "node:path";
import { quote, type SettingError, type Warn } from "../../settings/errors.js";
import { LIMITS } from "../../settings/limits.js";
import { BIT_PS, formatBytes, formatRate, formatTime } from "../../settings/units.js";
import { Routes } from "../../topology/routes.js";
import { hostsOf } from "../../topology/topology.js";
import { Wiring } from "../../topology/wiring.js";
import type { FlowList } from "../../workloads/flow-list.js";
import { readFlowFile } from "../flow-file.js";
import { readTextFile } from "../text/files.js";
import { readTopologyFile } from "../topology-file.js";
import { Ns3Config, type Ns3Key } from "./config.js";
import { FIRST_ADDRESS, libraModeOf, libraTransportOf, SEGMENT_HEADER_BYTES } from "./libra.js";
import { fabricConstants, HEADER_BYTES } from "./paths.js";
import { algorithmOf, type Ns3Algorithm, type Ns3Fabric, transportOf } from "./transport.js";

/** An ACK is 46 bytes and its algorithm's header, padded to 60. The scenario adds that header to these. */
const ACK_BYTES: Record<Ns3Algorithm, number> = { none: 60, dcqcn: 60, dctcp: 60, timely: 52, hpcc: 46 };
const BASE_ALPHA = 1 / 8;
/** Flow files count lanes from priority 3, so this is priority 0. */
const CONTROL_LANE = 5;
const PARENTS_SEARCHED = 4;

const COMMENTS = {
  "fabric.framing": "Lighter than real RoCEv2, and timed in whole nanoseconds. Delete this for true framing.",
  "fabric.convergence": "ns-3 recomputes all routes at once.",
};
const HPCC_COMMENTS = {
  "transport.balancing": "The same hash, so flows take the same paths.",
  "transport.timeout": "ns-3 has no retransmission timer.",
};
const LIBRA_COMMENTS = {
  "transport.timeout": "RETRANSMISSION_TIME_FACTOR times the longest round trip.",
};

/** `refer` turns the path of an input file into what the scenario should say. */
export function convertNs3(configFile: string, refer: (path: string) => string, warn: Warn) {
  const config = new Ns3Config(configFile, readTextFile(configFile, LIMITS.scenarioBytes), warn);
  const topologyPath = locate(config, "TOPOLOGY_FILE");
  const flowPath = locate(config, "FLOW_FILE");
  const { topology } = readTopologyFile(topologyPath, warn);
  const flowFile = readFlowFile(flowPath, "us", warn);
  const algorithm = algorithmOf(config);
  const fabric = describeFabric(config, new Wiring(topology));
  const libra = libraModeOf(config);
  const loss = config.get("ERROR_RATE_PER_LINK");
  const cut = config.get("LINK_DOWN");
  const stopPs = config.need("SIMULATOR_STOP_TIME", 3.01);
  const settings = {
    seed: config.get("RANDOM_SEED"),
    topology: { kind: "file", path: refer(topologyPath), firstAddress: libra && FIRST_ADDRESS },
    fabric: {
      kind: "roce",
      mtu: `${fabric.mtuBytes}B`,
      framing: {
        header: `${HEADER_BYTES}B`,
        minPayload: 0,
        // A scenario adds the segment header to ACKs too, which LIBRA's simulator does not.
        ack: `${ACK_BYTES[algorithm] - (libra?.sprays ? SEGMENT_HEADER_BYTES : 0)}B`,
        selectiveAck: libra && 0,
        pause: "43B",
        timeStep: "1ns",
      },
      buffer: `${config.need("BUFFER_SIZE", 16)}MiB`,
      pfc: pfcOf(config, fabric),
      ecn: ecnOf(config, algorithm, fabric),
      tieBreak: "port",
      loss: loss || undefined,
      convergence: cut ? "0us" : undefined,
    },
    faults: cut ? [{ at: formatTime(cut.atPs), link: cut.link, down: true }] : undefined,
    transport: libra ? libraTransportOf(config, libra, algorithm, fabric) : transportOf(config, algorithm, fabric),
    jobs: [{ name: "flows", workload: { kind: "flows", path: refer(flowPath) } }],
    stop: formatTime(stopPs),
  };
  config.warnOfAssumptions();
  warnOfKeys(config);
  warnOfFabric(config, fabric);
  if (fabric.losesPackets && !libra) {
    const difference = "Here senders time out and resend; in HPCC's simulator a flow can hang";
    warn(`${config.file}: This fabric can lose packets. ${difference}.`);
  }
  warnOfFlows(config, flowFile.flows, stopPs);
  return {
    title: `Imported from the ns-3 experiment ${quote(basename(configFile))}.`,
    settings,
    comments: { ...COMMENTS, ...(libra ? LIBRA_COMMENTS : HPCC_COMMENTS) },
    topology,
    flowFile,
    explain({ path, problem }: SettingError) {
      const key = KEY_OF_SETTING.get(path.join("."));
      return key && config.error(key, `cannot be used: ${problem.replace(", or auto.", ".")}`);
    },
  };
}

const KEY_OF_SETTING = new Map<string, Ns3Key>([
  ["topology", "TOPOLOGY_FILE"],
  ["fabric.buffer", "BUFFER_SIZE"],
  ["fabric.ecn", "KMIN_MAP"],
  ["faults.0.link", "LINK_DOWN"],
  ["transport.congestion", "CC_MODE"],
  ["transport.timeout", "RETRANSMISSION_TIME_FACTOR"],
  ["stop", "SIMULATOR_STOP_TIME"],
]);

/** Paths start from the folder where ns-3 ran, which the config does not name. It often lies above the config. */
function locate(config: Ns3Config, key: "TOPOLOGY_FILE" | "FLOW_FILE"): string {
  const written = config.get(key)?.replaceAll("\\", "/");
  if (written === undefined) throw config.error(key, "is missing. It must give the path of that file.");
  const own = dirname(realpathSync(config.file));
  const parents = Array.from({ length: PARENTS_SEARCHED }, (_, up) => join(own, "../".repeat(up + 1)));
  const folders = [resolve(dirname(config.file)), own, process.cwd(), ...parents];
  const found = folders.map((folder) => resolve(folder, written)).filter((path) => existsSync(path));
  if (found.length === 0) {
    const beside = join(own, basename(written));
    if (!existsSync(beside)) {
      const searched = isAbsolute(written)
        ? ""
        : " from the config's folder, the folders above it or the current folder";
      throw config.error(key, `names no file${searched}.`);
    }
    config.warnAbout(key, `names no file, so the ${basename(written)} beside the config is used.`);
    return beside;
  }
  const here = resolve(written);
  if (found.includes(here) && realpathSync(here) !== realpathSync(found[0])) {
    config.warnAbout(key, `is taken as ${found[0]}, not as ${relative(".", here)} in the current folder.`);
  }
  return found[0];
}

function describeFabric(config: Ns3Config, wiring: Wiring): Ns3Fabric {
  const { topology } = wiring;
  const firstHost = hostsOf(topology).find((host) => wiring.portsOf(host).length > 0);
  if (firstHost === undefined) throw config.error("TOPOLOGY_FILE", "has no host with a link.");
  const switchLinks = topology.links.filter(({ a, b }) => wiring.isSwitch(a) || wiring.isSwitch(b));
  const routes = new Routes(wiring);
  const mtuBytes = config.get("PACKET_PAYLOAD_SIZE") ?? 1000;
  return {
    routes,
    mtuBytes,
    ...fabricConstants(routes, mtuBytes),
    hostRateBps: wiring.linkOf(wiring.firstPort[firstHost]).rateBps,
    switchPortRatesBps: [...new Set(switchLinks.map((link) => link.rateBps))].sort((a, b) => a - b),
    losesPackets:
      config.get("ENABLE_PFC") === false ||
      Boolean(config.get("ERROR_RATE_PER_LINK") || config.get("LINK_DOWN")) ||
      topology.links.some((link) => link.loss > 0),
  };
}

/** A port's share of the free buffer doubles with each doubling of its rate over the hosts', up to all of it. */
function pfcOf(config: Ns3Config, { hostRateBps, switchPortRatesBps }: Ns3Fabric) {
  const byRate = switchPortRatesBps.flatMap((rateBps) => {
    let factor = 1;
    while (rateBps > factor * hostRateBps && factor * BASE_ALPHA < 1) factor *= 2;
    return factor === 1 ? [] : [{ rate: formatRate(rateBps), alpha: factor * BASE_ALPHA }];
  });
  const alphas = { alpha: BASE_ALPHA, byRate: byRate.length > 0 ? byRate : undefined };
  if (config.get("ENABLE_PFC") === false) return { kind: "off", ...alphas };
  return { kind: "dynamic", ...alphas, reserve: "4096B", resumeGap: "3072B", headroom: "3delay" };
}

function ecnOf(config: Ns3Config, algorithm: Ns3Algorithm, { switchPortRatesBps }: Ns3Fabric) {
  const marksMatter = algorithm === "dcqcn" || algorithm === "dctcp";
  if (!(marksMatter ? config.need("ENABLE_QCN", 1) : config.get("ENABLE_QCN"))) return "off";
  const keys = ["KMIN_MAP", "KMAX_MAP", "PMAX_MAP"] as const;
  const byRate = switchPortRatesBps.flatMap((rateBps) => {
    const lacking = keys.filter((key) => !config.get(key)?.has(rateBps));
    if (lacking.length > 0 && !marksMatter) return [];
    if (lacking.length > 0) {
      const others = lacking.length > 1 ? ` (nor has ${lacking.slice(1).join(" or ")})` : "";
      const effect = "As in ns-3 it is taken as 0, and a kmax of 0 marks every packet that leaves a queue behind";
      config.warnAbout(lacking[0], `has no entry for ports of ${formatRate(rateBps)}${others}. ${effect}.`);
    }
    const [kminKb, kmaxKb, pmax] = keys.map((key) => config.get(key)?.get(rateBps) ?? 0);
    // ns-3 tests kmax first, so a kmin above it has no effect.
    const [kmin, kmax] = [Math.min(kminKb, kmaxKb), kmaxKb].map((kb) => formatBytes(Math.round(1000 * kb)));
    if (kminKb > kmaxKb && lacking.length === 0) {
      config.warnAbout("KMIN_MAP", `is above KMAX_MAP at ${formatRate(rateBps)}, so both are taken as ${kmax}.`);
    }
    return [{ rate: formatRate(rateBps), kmin, kmax, pmax }];
  });
  return byRate.length > 0 ? { byRate } : undefined;
}

function warnOfKeys(config: Ns3Config): void {
  const unless = (key: Ns3Key, harmless: unknown, instead: string): void => {
    if ((config.get(key) ?? harmless) !== harmless) config.warnAbout(key, `is not modelled: ${instead}.`);
  };
  unless("L2_ACK_INTERVAL", 1, "every packet is acknowledged");
  unless("L2_BACK_TO_ZERO", false, "after a loss, senders go back to the lost packet");
  unless("ENABLE_TRACE", false, "no packet trace is written");
  unless("RDMA_HW_DEBUG_LOG", false, "no log is written");
  unless("SWITCH_DEBUG_LOG", false, "no log is written");
  unless("ENABLE_IRN", false, "losses are repaired by go-back-N");
  unless("LB_MODE", 0, "paths are chosen by ECMP");
  if (config.get("LB_MODE") !== undefined) {
    config.warnAbout("LB_MODE", "marks a ConWeave config. Buffers, framing and hashing follow HPCC's simulator.");
  }
  if (config.get("PAUSE_TIME") === 0) config.warnAbout("PAUSE_TIME", "is not modelled: a pause lasts until a resume.");
}

function warnOfFabric(config: Ns3Config, { routes: { wiring }, mtuBytes }: Ns3Fabric): void {
  const { links, nodes } = wiring.topology;
  const about = (message: string) => config.warnAbout("TOPOLOGY_FILE", message);
  if (new Set(links.map(({ a, b }) => Math.min(a, b) * nodes.length + Math.max(a, b))).size < links.length) {
    about("has parallel links. ns-3 uses only the last of them; here all carry traffic.");
  }
  if (hostsOf(wiring.topology).some((host) => wiring.portsOf(host).length > 1)) {
    about("has hosts with several links. Their flows may leave by other ports than in ns-3.");
  }
  // Of three delays' worth of headroom, two are in flight. The third must hold the packets that are being sent.
  const short = links.find(({ rateBps, delayPs }) => (rateBps * delayPs) / BIT_PS < 2 * (mtuBytes + HEADER_BYTES));
  if (short && config.get("ENABLE_PFC") !== false) {
    const link = `${formatRate(short.rateBps)} and ${formatTime(short.delayPs)}`;
    about(`has links of ${link}, where ns-3's headroom can overflow. Set fabric.pfc.headroom to auto to lose nothing.`);
  }
}

function warnOfFlows(config: Ns3Config, { laneOffset, startPs }: FlowList, stopPs: number): void {
  const lanes = new Set(laneOffset);
  if (lanes.size > 1) {
    const effect = "Here each has headroom of its own, which leaves less shared buffer than in ns-3";
    config.warnAbout("FLOW_FILE", `uses ${lanes.size} priorities. ${effect}.`);
  }
  if (lanes.has(CONTROL_LANE)) {
    config.warnAbout(
      "FLOW_FILE",
      "uses priority 0, which ns-3 serves first and never pauses. Here it is like any other.",
    );
  }
  const late = startPs.filter((atPs) => atPs >= stopPs).length;
  if (late > 0)
    config.warnAbout("SIMULATOR_STOP_TIME", `ends the run before ${late} of the ${startPs.length} flows start.`);
}
