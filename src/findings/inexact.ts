import { isDown } from "./fault-history.js";
import type { Traffic } from "./traffic.js";

/** A link's payload may exceed that of its traced flows by this factor, for resends and what is in flight. */
const TOLERANCE = 1.05;

/** By link: 1 if the flows that were traced over it are not all and only what it carried, evenly, while they sent. */
export function findInexact(traffic: Traffic): Uint8Array {
  const { links, wiring, hops, firstHop, epochs, results } = traffic;
  const inexact = new Uint8Array(links.count);
  const anyUntraced =
    results.openFlows.some(({ gaveUp }) => gaveUp) ||
    results.model.slots.some(Boolean) ||
    results.model.aggregation !== undefined;
  if (links.count === wiring.portCount && links.faults.size === 0 && epochs.isPlain && !anyUntraced) return inexact;

  const isUsed = new Uint8Array(links.count);
  const tracedBytes = new Float64Array(links.count);
  for (let flow = 0; flow < traffic.count; flow++) {
    const bytes = traffic.slowness[traffic.job[flow]].bytes[traffic.row[flow]];
    for (let hop = firstHop[flow]; hop < firstHop[flow + 1]; hop++) {
      isUsed[hops[hop]] = 1;
      tracedBytes[hops[hop]] += bytes;
    }
  }
  const users = new Int32Array(wiring.portCount);
  for (let link = 0; link < links.count; link++) {
    if (isUsed[link]) for (const port of links.portsOf(link)) users[port]++;
  }
  const isDisturbed = disturbedPorts(traffic);
  for (let link = 0; link < links.count; link++) {
    const ports = links.portsOf(link);
    // Flows that gave up are not traced, since when they did is not known. Nor are plans and reductions.
    const hasStrays =
      anyUntraced &&
      ports.reduce((sum, port) => sum + results.ports.payloadBytes[port], 0) > TOLERANCE * tracedBytes[link];
    const isShared = ports.some((port) => users[port] > isUsed[link] || isDisturbed[port] === 1);
    inexact[link] = Number(hasStrays || isShared || (!epochs.isComplete && links.joinsSwitches(link)));
  }
  return inexact;
}

/** Those that flows were rerouted from or to, and those between switches on a single path that a dead link blocked. */
function disturbedPorts(traffic: Traffic): Uint8Array {
  const { links } = traffic;
  const disturbed = new Set([...traffic.otherLinks.values()].flat());
  for (let flow = 0; flow < traffic.count && links.faults.size > 0; flow++) {
    const path = traffic.pathOf(flow);
    if (!path.some((link) => links.faults.get(link)?.periodIn(traffic.startPs[flow], traffic.finishPs(flow), isDown)))
      continue;
    for (const link of path) if (links.joinsSwitches(link)) disturbed.add(link);
  }
  const isDisturbed = new Uint8Array(traffic.wiring.portCount);
  for (const link of disturbed) for (const port of links.portsOf(link)) isDisturbed[port] = 1;
  return isDisturbed;
}
