/** What an ns-3 experiment may ask for that a scenario does not do. */
import { BIT_PS, formatRate, formatTime } from "../../base/settings/units.js";
import { hostsOf } from "../../topology/topology.js";
import type { FlowList } from "../../workloads/flow-list.js";
import type { Ns3Config, Ns3Key } from "./config.js";
import { HEADER_BYTES } from "./paths.js";
import type { Ns3Fabric } from "./transport.js";

/** Flow files count lanes from priority 3, so this is priority 0. */
const CONTROL_LANE = 5;

/** A mechanism that is not modelled would change the results, so it is refused. */
export function refuseUnmodelled(config: Ns3Config, { mtuBytes }: Ns3Fabric, flows: FlowList | undefined): void {
  const refuseIf = (key: Ns3Key, isAsked: unknown, mechanism: string, remedy: string): void => {
    if (isAsked) throw config.error(key, `asks for ${mechanism}, which is not modelled. ${remedy}`);
  };
  // ns-3 withholds ACKs only for a flow's first L2_ACK_INTERVAL bytes, so up to one packet it withholds none.
  const ackBytes = config.get("L2_ACK_INTERVAL") ?? 1;
  refuseIf(
    "L2_ACK_INTERVAL",
    ackBytes === 0 || ackBytes > mtuBytes,
    "ns-3's way of withholding ACKs",
    "Write 1. For fewer ACKs, then set transport.ackEvery in the scenario.",
  );
  refuseIf("L2_BACK_TO_ZERO", config.get("L2_BACK_TO_ZERO"), "go-back-0", "Write 0 for go-back-N.");
  refuseIf(
    "ENABLE_IRN",
    config.get("ENABLE_IRN"),
    "IRN",
    "Write 0. For selective repeat, then set transport.recovery in the scenario.",
  );
  refuseIf(
    "LB_MODE",
    config.get("LB_MODE"),
    "one of ConWeave's balancers",
    "Write 0 for ECMP. For another balancer, then set transport.balancing in the scenario.",
  );
  refuseIf(
    "PAUSE_TIME",
    config.get("PAUSE_TIME") === 0 && config.get("ENABLE_PFC") !== false,
    "pauses that pause nothing",
    "Write a time above 0, or ENABLE_PFC 0.",
  );
  if (flows?.laneOffset?.includes(CONTROL_LANE)) {
    const problem = "uses priority 0, which ns-3 serves first and never pauses or marks. That is not modelled.";
    throw config.error("FLOW_FILE", `${problem} Give those flows a priority from 1 to 7.`);
  }
}

/** These leave the results right for the experiment as it is described. */
export function warnOfDifferences(config: Ns3Config, fabric: Ns3Fabric): void {
  for (const key of ["ENABLE_TRACE", "RDMA_HW_DEBUG_LOG", "SWITCH_DEBUG_LOG"] as const) {
    if (config.get(key)) config.warnAbout(key, "asks for a trace or log of ns-3, which is not written.");
  }
  if (config.get("LB_MODE") !== undefined) {
    config.warnAbout("LB_MODE", "marks a ConWeave config. Buffers, framing and hashing follow HPCC's simulator.");
  }
  const { wiring } = fabric.routes;
  const { nodes } = wiring.topology;
  const links = wiring.topology.links.filter(({ a, b }) => !nodes[a].isNvSwitch && !nodes[b].isNvSwitch);
  const about = (message: string) => config.warn(`${config.file}: The topology ${message}`);
  if (new Set(links.map(({ a, b }) => Math.min(a, b) * nodes.length + Math.max(a, b))).size < links.length) {
    about("has parallel links. ns-3 uses only the last of them; here all carry traffic.");
  }
  if (hostsOf(wiring.topology).some((host) => wiring.networkPortsOf(host).length > 1)) {
    about("has hosts with several links. Their flows may leave by other ports than in ns-3.");
  }
  // Of three delays' worth of headroom, two are in flight. The third must hold the packets that are being sent.
  const frameBytes = fabric.mtuBytes + HEADER_BYTES;
  const short = links.find(({ rateBps, delayPs }) => (rateBps * delayPs) / BIT_PS < 2 * frameBytes);
  if (short && config.get("ENABLE_PFC") !== false) {
    const link = `${formatRate(short.rateBps)} and ${formatTime(short.delayPs)}`;
    about(`has links of ${link}, where ns-3's headroom can overflow. Set fabric.pfc.headroom to auto to lose nothing.`);
  }
}
