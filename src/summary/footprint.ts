/** How much memory a run takes. The costs are measured on Node 20, and agree with the sizes of the columns and objects kept. */

import type { Model } from "../simulation/model.js";
import { workOf } from "../simulation/running/workshare.js";
import type { Scenario } from "../simulation/scenario.js";
import { NOTHING, type RunCounts, sumOf } from "../workloads/counts.js";
import { countsOf } from "../workloads/traffic.js";

/** Bytes of V8's heap; of all memory, with that heap; and of addresses, which also count what is reserved and never touched. */
export type Footprint = Readonly<Record<"heapBytes" | "memoryBytes" | "addressBytes", number>>;

/** The least that each needs, in the heap and outside it. */
const LEAST_BYTES: Record<keyof RunCounts, readonly [heap: number, outside: number]> = {
  ports: [130, 570],
  flows: [9, 59],
  ranks: [1500, 0],
  messages: [0, 120],
  packets: [0, 0],
  computes: [0, 16],
  collectiveParts: [0, 40],
  collectives: [320, 0],
  loopOperations: [175, 40],
  connections: [750, 0],
  briefConnections: [45, 0],
};
const NODE_BYTES = { heap: 6e6, least: 60e6, usual: 100e6 };
/** What a listed flow adds by ending. */
const ENDED_FLOW_BYTES = 20;
/** Columns double as they grow, and leave their old copies behind. */
const SLACK = 1.25;
/** Packets under way, which the fabric's size bounds. */
const PACKET_BYTES = { each: 150, perPort: 2500 };
/** V8 collects closed connections only once its heap is several times what the open ones take. */
const GARBAGE_BYTES = { perConnection: 1200, perHost: 400e3 };
/** Each of several threads has a copy of the model, and V8 reserves addresses for its code. */
const THREAD_BYTES = { fixed: 50e6, port: 1000, flow: 70, addresses: 700e6 };

export function countsIn({ experiment, routes, framing }: Model): RunCounts {
  const ofJobs = experiment.jobs.map((job) => countsOf(job, framing.mtuBytes));
  return sumOf({ ports: routes.wiring.portCount }, ...ofJobs);
}

/** The addresses that the packet engine's `Arena` reserves at its start. */
const arenaBytes = (packets: number, ports: number) => Math.min(2 ** 29, 128 * (packets + 16 * ports));

/** Of a run that gets through that share of its work. What is listed or laid out before it starts is there anyway. */
function bytesOf(counts: RunCounts, share: number) {
  let [heapBytes, outsideBytes] = [0, share * counts.flows * ENDED_FLOW_BYTES];
  for (const key of Object.keys(NOTHING) as (keyof RunCounts)[]) {
    const count = counts[key] * (key === "ports" || key === "flows" || key === "ranks" ? 1 : share);
    heapBytes += count * LEAST_BYTES[key][0];
    outsideBytes += count * LEAST_BYTES[key][1];
  }
  return { heapBytes, allBytes: heapBytes + outsideBytes };
}

/** What a run on one thread cannot do without. A stop time may come before anything is sent. Addresses are beyond Node's own. */
export function leastFootprintOf(counts: RunCounts, { engine, stop }: Pick<Scenario, "engine" | "stop">): Footprint {
  const { heapBytes, allBytes } = bytesOf(counts, stop === undefined ? 1 : 0);
  return {
    heapBytes: NODE_BYTES.heap + heapBytes,
    memoryBytes: NODE_BYTES.least + allBytes,
    addressBytes: allBytes + (engine === "flow" ? 0 : arenaBytes(counts.flows + counts.packets, counts.ports)),
  };
}

/** The peak that a run is likely to reach when memory is plentiful. */
export function memoryBytesOf(model: Model, threads: number): number {
  const { scenario, topology } = model.experiment;
  const counts = countsIn(model);
  const { ports, flows, messages, connections, briefConnections } = counts;
  const { share } = workOf(model);
  const hosts = topology.nodes.filter(({ isSwitch }) => !isSwitch).length;
  const opened = share * (Math.max(flows, connections) + briefConnections);
  const garbage = Math.min(opened * GARBAGE_BYTES.perConnection, hosts * GARBAGE_BYTES.perHost);
  let bytes = NODE_BYTES.usual + SLACK * bytesOf(counts, share).allBytes + garbage;
  if (scenario.engine === "flow") return bytes;
  // Selective repeat doubles a connection.
  if (model.transports.some(({ selective }) => selective)) bytes += garbage;
  bytes += Math.min(share * model.packets * PACKET_BYTES.each, ports * PACKET_BYTES.perPort);
  if (threads === 1) return bytes;
  const threadBytes = THREAD_BYTES.fixed + THREAD_BYTES.port * ports + THREAD_BYTES.flow * flows;
  // The threads' logs are copied to the main one.
  return bytes + threads * threadBytes + share * messages * LEAST_BYTES.messages[1];
}

/** Likewise of addresses, for a packet-level run on several threads. */
export function addressBytesOf(model: Model, threads: number): number {
  const reservedBytes = THREAD_BYTES.addresses + arenaBytes(model.packets, model.routes.wiring.portCount);
  return memoryBytesOf(model, threads) + threads * reservedBytes;
}
