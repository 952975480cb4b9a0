/** An experiment of the HPCC simulator, or of one of its forks, as a scenario. */
import { basename } from "node:path";
import { InputError, quote, type SettingError, type Warn } from "../../base/settings/errors.js";
import { LIMITS } from "../../base/settings/limits.js";
import { formatBytes, formatRate, formatTime } from "../../base/settings/units.js";
import { Routes } from "../../routing/routes.js";
import { hostsOf } from "../../topology/topology.js";
import { Wiring } from "../../topology/wiring.js";
import type { FlowList } from "../../workloads/flow-list.js";
import { readTextFile } from "../text/files.js";
import { readTopologyFile } from "../topology-file.js";
import { buffersOf } from "./buffers.js";
import { Ns3Config, type Ns3Key } from "./config.js";
import { refuseUnmodelled, warnOfDifferences } from "./differences.js";
import { locateTopology, readFlows } from "./inputs.js";
import { FIRST_ADDRESS, libraModeOf, libraTransportOf, SEGMENT_HEADER_BYTES } from "./libra.js";
import { fabricConstants, HEADER_BYTES } from "./paths.js";
import { algorithmOf, type Ns3Algorithm, type Ns3Fabric, transportOf } from "./transport.js";

/** An ACK is 46 bytes and its algorithm's header, padded to 60. The scenario adds that header to these. */
const ACK_BYTES: Record<Ns3Algorithm, number> = { none: 60, dcqcn: 60, dctcp: 60, timely: 52, hpcc: 46 };

/** For each Gb/s of a port, 4 and 16 KB under DCQCN, and 3 KB under DCTCP. */
const LAUNCHER_ECN = {
  dcqcn: { kmin: "32us", kmax: "128us", pmax: 0.2 },
  dctcp: { kmin: "24us", kmax: "24us", pmax: 1 },
};

const COMMENTS = {
  "fabric.framing": "Lighter than real RoCEv2, and timed in whole nanoseconds. Delete this for true framing.",
  "fabric.bufferBySwitch": "BUFFER_SIZE, and on top the headroom of further priorities or of long links.",
  "fabric.convergence": "ns-3 recomputes all routes at once.",
};
const HPCC_COMMENTS = {
  "transport.balancing": "The same hash, so flows take the same paths.",
  "transport.timeout": "ns-3 has no retransmission timer.",
};
const LIBRA_COMMENTS = {
  "transport.timeout": "RETRANSMISSION_TIME_FACTOR times the longest round trip.",
};

const PLACEHOLDER_COMMENTS = {
  jobs: "The config gives no traffic. Replace this job with yours, such as a trace or a collective.",
};

/** `topologyFile` replaces the config's. `refer` turns the path of an input file into what the scenario should say. */
export function convertNs3(configFile: string, refer: (path: string) => string, warn: Warn, topologyFile?: string) {
  const config = new Ns3Config(configFile, readTextFile(configFile, LIMITS.scenarioBytes), warn);
  const topologyPath = topologyFile ?? locateTopology(config);
  const { topology } = readTopologyFile(topologyPath, warn);
  const traffic = readFlows(config);
  const flows = traffic?.file.flows;
  const algorithm = algorithmOf(config);
  const fabric = describeFabric(config, new Wiring(topology), topologyPath);
  refuseUnmodelled(config, fabric, flows);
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
      ...buffersOf(config, fabric, new Set(flows?.laneOffset ?? [0]).size),
      ecn: ecnOf(config, algorithm, fabric),
      tieBreak: "port",
      loss: loss || undefined,
      convergence: cut ? "0us" : undefined,
    },
    faults: cut ? [{ at: formatTime(cut.atPs), link: cut.link, down: true }] : undefined,
    transport: libra ? libraTransportOf(config, libra, algorithm, fabric) : transportOf(config, algorithm, fabric),
    jobs: [
      traffic
        ? { name: "flows", workload: { kind: "flows", path: refer(traffic.path) } }
        : placeholderJob(fabric.routes, topologyPath),
    ],
    stop: Number.isFinite(stopPs) ? formatTime(stopPs) : undefined,
  };
  config.warnOfAssumptions();
  warnOfDifferences(config, fabric);
  if (fabric.losesPackets && !libra) {
    const difference = "Here senders time out and resend; in HPCC's simulator a flow can hang";
    warn(`${config.file}: This fabric can lose packets. ${difference}.`);
  }
  if (flows) warnOfLateFlows(config, flows, stopPs);
  return {
    title: `Imported from the ns-3 experiment ${quote(basename(configFile))}.`,
    settings,
    comments: { ...COMMENTS, ...(libra ? LIBRA_COMMENTS : HPCC_COMMENTS), ...(!traffic && PLACEHOLDER_COMMENTS) },
    topology,
    flowFile: traffic?.file,
    explain({ path, problem }: SettingError) {
      const key = KEY_OF_SETTING.get(path[1] === "bufferBySwitch" ? "fabric.buffer" : path.join("."));
      return key && config.error(key, `cannot be used: ${problem.replace(", or auto.", ".")}`);
    },
  };
}

const KEY_OF_SETTING = new Map<string, Ns3Key>([
  ["fabric.buffer", "BUFFER_SIZE"],
  ["fabric.ecn", "KMIN_MAP"],
  ["faults.0.link", "LINK_DOWN"],
  ["transport.congestion", "CC_MODE"],
  ["transport.timeout", "RETRANSMISSION_TIME_FACTOR"],
  ["stop", "SIMULATOR_STOP_TIME"],
]);

/** One flow, from the first host with a link to the last that it reaches. */
function placeholderJob(routes: Routes, topologyPath: string) {
  const hosts = linkedHosts(routes.wiring);
  const [src] = hosts;
  const dst = hosts.findLast((host) => host !== src && routes.connects(src, host));
  if (dst === undefined) throw new InputError(`Host ${src} reaches no other host.`, { file: topologyPath });
  return { name: "placeholder", workload: { kind: "flows", list: [{ src, dst, size: "1MB" }] } };
}

function linkedHosts(wiring: Wiring): number[] {
  return hostsOf(wiring.topology).filter((host) => wiring.portsOf(host).length > 0);
}

function describeFabric(config: Ns3Config, wiring: Wiring, topologyPath: string): Ns3Fabric {
  const { topology } = wiring;
  const [firstHost] = linkedHosts(wiring);
  if (firstHost === undefined) throw new InputError("No host has a link.", { file: topologyPath });
  // NVSwitches neither mark nor pause.
  const switchPorts = topology.nodes.flatMap(({ isSwitch }, node) => (isSwitch ? wiring.networkPortsOf(node) : []));
  const routes = new Routes(wiring);
  const mtuBytes = config.get("PACKET_PAYLOAD_SIZE") ?? 1000;
  return {
    routes,
    mtuBytes,
    ...fabricConstants(routes, mtuBytes),
    hostRateBps: wiring.linkOf(wiring.firstPort[firstHost]).rateBps,
    switchPortRatesBps: [...new Set(switchPorts.map((port) => wiring.rateBps[port]))].sort((a, b) => a - b),
    losesPackets:
      config.get("ENABLE_PFC") === false ||
      Boolean(config.get("ERROR_RATE_PER_LINK") || config.get("LINK_DOWN")) ||
      topology.links.some((link) => link.loss > 0),
  };
}

function ecnOf(config: Ns3Config, algorithm: Ns3Algorithm, { switchPortRatesBps }: Ns3Fabric) {
  const marksMatter = algorithm === "dcqcn" || algorithm === "dctcp";
  if (!(marksMatter ? config.need("ENABLE_QCN", 1) : config.get("ENABLE_QCN"))) return "off";
  const keys = ["KMIN_MAP", "KMAX_MAP", "PMAX_MAP"] as const;
  if (marksMatter && keys.every((key) => config.get(key) === undefined)) {
    config.warnAbout("KMIN_MAP", "and the other ECN maps are not set, so they are those of HPCC's launcher script.");
    return LAUNCHER_ECN[algorithm];
  }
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

function warnOfLateFlows(config: Ns3Config, { startPs }: FlowList, stopPs: number): void {
  const late = startPs.filter((atPs) => atPs >= stopPs).length;
  if (late > 0)
    config.warnAbout("SIMULATOR_STOP_TIME", `ends the run before ${late} of the ${startPs.length} flows start.`);
}
