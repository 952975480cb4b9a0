import { SettingError, type SettingPath } from "../../base/settings/errors.js";
import { type Quantity, toBps, toBytes } from "../../base/settings/schema.js";
import { BIT_PS, formatBytes, formatCount } from "../../base/settings/units.js";
import { type CreditFabric, type FabricSettings, portBytes, usesCredits } from "../../fabric/settings.js";
import { HostNames } from "../../topology/host-names.js";
import type { Wiring } from "../../topology/wiring.js";
import type { BufferPlan } from "./buffers.js";
import { laneBytes, planCredits } from "./credit-sizes.js";

/** 64 ports of 40 us at 100 Gb/s make 32 MB, the pool of a common data-centre switch. */
const POOL_PS_PER_PORT = 40e6;
const POOL_MIN_PORTS = 64;

export interface BufferSizes {
  readonly plan: BufferPlan;
  /** There are credits; or PFC is on, and every port has the headroom that it can need. */
  readonly lossless: boolean;
  /** By node: all of a switch's memory. */
  readonly totalBytes: Float64Array;
}

export interface BufferNeeds {
  readonly wiring: Wiring;
  readonly lanes: readonly number[];
  /** The largest packet on the wire. */
  readonly frameBytes: number;
  readonly ratesBps: ReadonlySet<number>;
  readonly longestRttPs: number;
}

type Fabric<Kind> = Extract<FabricSettings, { kind: Kind }>;

export function planBuffers(fabric: FabricSettings, needs: BufferNeeds): BufferSizes {
  if (usesCredits(fabric)) return planInputBuffers(fabric, needs);
  return fabric.kind === "roce" ? planSharedBuffers(fabric, needs) : planQueues(fabric, needs);
}

/** The time to drain the longest queue that one congested port can build. */
export function longestQueuePs({ plan, totalBytes }: BufferSizes, wiring: Wiring): number {
  let longestPs = 0;
  for (let port = 0; port < wiring.portCount; port++) {
    if (wiring.isNvLink(port)) continue;
    const node = wiring.nodeOf[port];
    const rateBps = wiring.rateBps[port];
    // With PFC every input adds its share. In a shared buffer without it, q = alpha (pool - q).
    let bytes = totalBytes[node];
    if (plan.kind === "off") bytes = (plan.poolBytes[node] * plan.alpha[port]) / (1 + plan.alpha[port]);
    if (plan.kind === "queues" && wiring.isSwitch(node)) bytes = plan.queueBytes.get(rateBps) as number;
    longestPs = Math.max(longestPs, (bytes * BIT_PS) / rateBps);
  }
  return Math.ceil(longestPs);
}

function planInputBuffers(fabric: CreditFabric, { wiring, lanes, frameBytes }: BufferNeeds): BufferSizes {
  const plan = planCredits(fabric, wiring, lanes, frameBytes);
  const totalBytes = new Float64Array(wiring.topology.nodes.length);
  wiring.nodeOf.forEach((node, port) => {
    if (isBuffered(wiring, port)) totalBytes[node] += lanes.length * laneBytes(plan, wiring.peerOf[port], frameBytes);
  });
  return { plan, lossless: true, totalBytes };
}

function planQueues(fabric: Fabric<"ultra-ethernet">, needs: BufferNeeds): BufferSizes {
  const { wiring, lanes, frameBytes, ratesBps, longestRttPs } = needs;
  const bytesAt = (rateBps: number) => Math.max(frameBytes, portBytes(fabric.queue, rateBps, { bdp: longestRttPs }));
  const queueBytes = new Map([...ratesBps].map((rateBps) => [rateBps, bytesAt(rateBps)]));
  const totalBytes = new Float64Array(wiring.topology.nodes.length);
  wiring.nodeOf.forEach((node, port) => {
    if (isBuffered(wiring, port)) totalBytes[node] += lanes.length * (queueBytes.get(wiring.rateBps[port]) as number);
  });
  const trimmedBytes = fabric.trimming ? toBytes(fabric.framing.trimmed) : 0;
  return { plan: { kind: "queues", queueBytes, trimmedBytes }, lossless: false, totalBytes };
}

/** Divides each switch's memory. */
function planSharedBuffers(fabric: Fabric<"roce">, { wiring, lanes, frameBytes }: BufferNeeds): BufferSizes {
  const { pfc } = fabric;
  const pauseBytes = toBytes(fabric.framing.pause);
  const roundTripBytes = (port: number): number => {
    const { rateBps, delayPs } = wiring.linkOf(port);
    return Math.ceil(((delayPs + wiring.latencyPs(wiring.peerOf[port])) * rateBps) / BIT_PS);
  };
  // After the packet that sets off a pause, one more may hold the frame up and one more may have started upstream.
  // The fourth is for other PFC frames ahead of it.
  const autoHeadroom = (port: number) => roundTripBytes(port) + 4 * frameBytes + 2 * lanes.length * pauseBytes;
  const headroomBytes = byPort(wiring, (port) => {
    if (pfc.kind === "off") return 0;
    const { rateBps, delayPs } = wiring.linkOf(port);
    return pfc.headroom === "auto" ? autoHeadroom(port) : portBytes(pfc.headroom, rateBps, { delay: delayPs });
  });
  const ownBytes = pfc.kind === "off" ? 0 : toBytes(pfc.kind === "dynamic" ? pfc.reserve : pfc.pauseAbove);

  const fits = (bytes: number, port: number) => !isBuffered(wiring, port) || bytes >= autoHeadroom(port);
  const lossless = pfc.kind !== "off" && headroomBytes.every(fits);

  const { nodes } = wiring.topology;
  const exceptional = buffersBySwitch(fabric, wiring);
  const poolBytes = new Float64Array(nodes.length);
  const totalBytes = new Float64Array(nodes.length);
  nodes.forEach(({ isSwitch, isNvSwitch, name }, node) => {
    if (!isSwitch || isNvSwitch) return;
    let setAsideBytes = 0;
    let sumBytes = 0;
    let largestBytes = 0;
    for (const port of wiring.portsOf(node)) {
      setAsideBytes += lanes.length * (headroomBytes[port] + ownBytes);
      const bytes = Math.max((POOL_PS_PER_PORT * wiring.rateBps[port]) / BIT_PS, 4 * autoHeadroom(port));
      sumBytes += bytes;
      largestBytes = Math.max(largestBytes, bytes);
    }
    const autoPoolBytes = pfc.kind === "static" ? 0 : Math.ceil(Math.max(sumBytes, POOL_MIN_PORTS * largestBytes));
    const { buffer, path } = exceptional.get(node) ?? { buffer: fabric.buffer, path: ["fabric", "buffer"] };
    totalBytes[node] = buffer === "auto" ? setAsideBytes + autoPoolBytes : toBytes(buffer);
    poolBytes[node] = totalBytes[node] - setAsideBytes;
    const neededBytes = pfc.kind === "off" ? frameBytes : setAsideBytes;
    if (buffer !== "auto" && totalBytes[node] < neededBytes) {
      const what = pfc.kind === "off" ? "one packet" : "the headroom and reserves of its ports";
      const problem = `${buffer} is too small: ${name} needs ${formatCount(neededBytes)} bytes for ${what}. Give at least that, or auto.`;
      throw new SettingError(path, problem);
    }
  });

  if (pfc.kind === "static") {
    const resumeBelowBytes = toBytes(pfc.resumeBelow);
    if (resumeBelowBytes > ownBytes) {
      const problem = `${pfc.resumeBelow} is not allowed. Expected at most pauseAbove, ${formatBytes(ownBytes)}.`;
      throw new SettingError(["fabric", "pfc", "resumeBelow"], problem);
    }
    return {
      plan: { kind: "static", headroomBytes, pauseAboveBytes: ownBytes, resumeBelowBytes },
      totalBytes,
      lossless,
    };
  }
  const exceptions = byRate(pfc.byRate);
  const alpha = byPort(wiring, (port) => (exceptions.get(wiring.rateBps[port]) ?? pfc).alpha);
  const plan: BufferPlan =
    pfc.kind === "off"
      ? { kind: "off", poolBytes, alpha }
      : {
          kind: "dynamic",
          poolBytes,
          alpha,
          headroomBytes,
          reserveBytes: ownBytes,
          resumeGapBytes: toBytes(pfc.resumeGap),
        };
  return { plan, totalBytes, lossless };
}

/** By node: the setting that replaces `fabric.buffer`, and where it stands. */
function buffersBySwitch({ bufferBySwitch = [] }: Fabric<"roce">, wiring: Wiring) {
  const buffers = new Map<number, { buffer: Quantity; path: SettingPath }>();
  const names = new HostNames(wiring.topology);
  bufferBySwitch.forEach(({ switches, buffer }, index) => {
    const entry = ["fabric", "bufferBySwitch", index];
    const path = [...entry, "switches"];
    for (const given of switches) {
      const node = names.nodeAt(given, path);
      const { name, isSwitch, isNvSwitch } = wiring.topology.nodes[node];
      if (!isSwitch || isNvSwitch) throw new SettingError(path, `${name} has no buffer. Expected a network switch.`);
      if (buffers.has(node)) throw new SettingError(path, `${name} is listed twice. Give it one size.`);
      buffers.set(node, { buffer, path: [...entry, "buffer"] });
    }
  });
  return buffers;
}

export function byRate<Entry extends { rate: Quantity }>(entries: readonly Entry[]): Map<number, Entry> {
  return new Map(entries.map((entry) => [toBps(entry.rate), entry]));
}

/** Hosts and NVSwitches keep no accounts of their memory. */
function isBuffered(wiring: Wiring, port: number): boolean {
  return wiring.isSwitch(wiring.nodeOf[port]) && !wiring.isNvLink(port);
}

function byPort(wiring: Wiring, valueAt: (port: number) => number): Float64Array {
  const values = new Float64Array(wiring.portCount);
  for (let port = 0; port < values.length; port++) {
    if (isBuffered(wiring, port)) values[port] = valueAt(port);
  }
  return values;
}
