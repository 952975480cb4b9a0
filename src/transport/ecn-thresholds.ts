import { IdleSettingError, SettingError, type SettingPath } from "../base/settings/errors.js";
import { type Quantity, toBytes } from "../base/settings/schema.js";
import { BIT_PS, formatBytes, formatRate } from "../base/settings/units.js";
import { byRate, type EcnSettings, type FabricSettings, portBytes } from "../fabric/settings.js";
import type { EcnThresholds } from "./transport.js";

/** Default thresholds that do not fit the queue fall to these shares of it. */
const SHARES = { kmin: 0.2, kmax: 0.8 };

type Ramp = Readonly<Record<keyof typeof SHARES, Quantity>>;

/** How long a queue can grow, which bounds the thresholds that can be reached. */
export interface QueueDepth {
  /** What two senders can fill at a port of that rate. Infinity for a deep shared buffer. */
  bytesAt(rateBps: number): number;
  /** No queue takes longer to send than this, however many fill it. */
  readonly longestPs: number;
  /** Whether `bytesAt` is also the most for any number of senders. */
  readonly isPerOutput?: boolean;
}

export interface EcnContext {
  readonly fabric: FabricSettings;
  readonly depth: QueueDepth;
  readonly ratesBps: ReadonlySet<number>;
  readonly longestRttPs: number;
}

/** `usual` are the defaults of the job's congestion control, or else of the fabric. */
export function ecnThresholds(ecn: Required<EcnSettings>, usual: Ramp, context: EcnContext, path: SettingPath) {
  const { depth, ratesBps, longestRttPs } = context;
  const thresholds = new Map<number, EcnThresholds>();
  if (!ecn.enabled) return thresholds;
  const exceptions = byRate(ecn.byRate);
  for (const rateBps of ratesBps) {
    const given = exceptions.get(rateBps) ?? ecn;
    const bytesOf = (setting: Quantity) => portBytes(setting, rateBps, { bdp: longestRttPs });
    const roomBytes = depth.bytesAt(rateBps);
    // Where inputs add to a queue, more senders make it longer, so only kmin has to fit.
    const fits = bytesOf(depth.isPerOutput ? usual.kmax : usual.kmin) <= Math.ceil(SHARES.kmax * roomBytes);
    const fitted = (key: keyof Ramp, mostBytes: number, leastBytes: number) =>
      fits || given !== ecn || given[key] !== usual[key]
        ? bytesOf(given[key])
        : Math.min(bytesOf(given[key]), Math.max(leastBytes, Math.floor(mostBytes)));
    const kminBytes = fitted("kmin", SHARES.kmin * roomBytes, 0);
    const kmaxBytes = fitted("kmax", SHARES.kmax * roomBytes, kminBytes);
    if (kminBytes > kmaxBytes) {
      const problem = `kmin (${given.kmin}) is above kmax (${given.kmax}): ${formatBytes(kminBytes)} and ${formatBytes(kmaxBytes)} at ${formatRate(rateBps)}. Set both, with kmin at most kmax.`;
      throw new SettingError(path, problem);
    }
    thresholds.set(rateBps, { kminBytes, kmaxBytes, pmax: given.pmax });
  }
  if (ecn.kmin !== usual.kmin || exceptions.size > 0) checkReach(thresholds, context, path);
  return thresholds;
}

/** A packet is marked by the queue that it leaves behind, of which it is no part. */
function checkReach(thresholds: Map<number, EcnThresholds>, { fabric, depth }: EcnContext, path: SettingPath): void {
  const behindBytes = (rateBps: number) => {
    const queueBytes = depth.isPerOutput ? depth.bytesAt(rateBps) : (depth.longestPs * rateBps) / BIT_PS;
    return Math.max(0, Math.floor(queueBytes) - toBytes(fabric.mtu));
  };
  if ([...thresholds].some(([rateBps, { kminBytes }]) => kminBytes <= behindBytes(rateBps))) return;
  for (const [rateBps, { kminBytes }] of thresholds) {
    const problem = `kmin can never be reached: it is ${formatBytes(kminBytes)} at ${formatRate(rateBps)}, where at most ${formatBytes(behindBytes(rateBps))} wait behind a packet. Lower kmin, give the switches more room, or set ecn: off.`;
    throw new IdleSettingError(path, problem, "off");
  }
}
