/** Results as the HPCC simulator writes them, for its analysis scripts. */

import { PS_PER_NS } from "../../base/settings/units.js";
import type { Results } from "../../simulation/results.js";
import { hostAddress } from "../../topology/topology.js";
import { BIT_NS, HEADER_BYTES, pairConstants } from "./paths.js";
import { HpccPorts } from "./ports.js";

/** Its scripts select flows by destination port. */
const BACKGROUND_PORT = 100;
const INCAST_PORT = 200;

const toNs = (timePs: number) => Math.round(timePs / PS_PER_NS);

/** fct.txt: finished flows only, in order of completion. */
export function* ns3FlowLines(results: Results): Iterable<string> {
  const { routes, framing } = results.model;
  const toHex = (host: number) => (hostAddress(routes.wiring.topology, host) >>> 0).toString(16).padStart(8, "0");
  const ports = portsByJob(results);
  const finished = results.jobs.flatMap(({ times }, job) =>
    Array.from(times.endPs, (endPs, row) => ({ job, row, endPs })).filter(({ endPs }) => !Number.isNaN(endPs)),
  );
  for (const { job, row, endPs } of finished.sort((a, b) => a.endPs - b.endPs)) {
    const { flows } = results.jobs[job].job;
    const [src, dst, bytes] = [flows.src[row], flows.dst[row], flows.bytes[row]];
    const startPs = results.jobs[job].times.startPs[row];
    const { baseRttNs, bottleneckBps } = pairConstants(routes, framing.mtuBytes, src, dst);
    // That simulator's standalone time counts its own header, whatever the packets really carry.
    const wireBytes = bytes + HEADER_BYTES * Math.ceil(bytes / framing.mtuBytes);
    const standaloneNs = baseRttNs + Math.floor((wireBytes * BIT_NS) / bottleneckBps);
    const connection = `${toHex(src)} ${toHex(dst)} ${ports[job][row] & 0xffff} ${ports[job][row] >>> 16}`;
    yield `${connection} ${bytes} ${toNs(startPs)} ${toNs(endPs - startPs)} ${standaloneNs}\n`;
  }
}

/** Flows that did not come from an ns-3 file get the ports that they would have had there. */
function portsByJob({ jobs, model }: Results): Int32Array[] {
  const { scenario } = model.experiment;
  const ports = new HpccPorts();
  return jobs.map(({ job: { flows } }, job) => {
    if (flows.ports) return flows.ports;
    const destinationPort = scenario.jobs[job].workload.kind === "incast" ? INCAST_PORT : BACKGROUND_PORT;
    return ports.number(flows, () => destinationPort);
  });
}

/** pfc.txt: a line for each PFC frame received. A node's ports count from 1. */
export function* ns3PauseLines({ model, pauseLog }: Results): Iterable<string> {
  const { wiring } = model.routes;
  for (const { atPs, port, paused } of pauseLog) {
    const node = wiring.nodeOf[port];
    yield `${toNs(atPs)} ${node} ${Number(wiring.isSwitch(node))} ${port - wiring.firstPort[node] + 1} ${Number(paused)}\n`;
  }
}
