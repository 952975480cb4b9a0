/** The switches' memory in an ns-3 experiment. */
import { append } from "../../base/collections/maps.js";
import { BIT_PS, formatBytes, formatRate, PS_PER_US } from "../../base/settings/units.js";
import type { Ns3Config } from "./config.js";
import type { Ns3Fabric } from "./transport.js";

const BASE_ALPHA = 1 / 8;
const RESERVE_BYTES = 4096;
const HEADROOM_DELAYS = 3;
/** Two kilometres of fibre, which leave a data centre. */
const LONG_DELAY_PS = 10 * PS_PER_US;

/** The keys of `fabric` that size buffers. The flows use `lanes` priorities. */
export function buffersOf(config: Ns3Config, fabric: Ns3Fabric, lanes: number) {
  const mebibytes = config.need("BUFFER_SIZE", 16);
  const buffer = `${mebibytes}MiB`;
  const alphas = alphasOf(fabric);
  if (config.get("ENABLE_PFC") === false) return { buffer, pfc: { kind: "off", ...alphas } };
  return {
    buffer,
    bufferBySwitch: largerBuffers(fabric, mebibytes * 2 ** 20, lanes),
    pfc: {
      kind: "dynamic",
      ...alphas,
      reserve: `${RESERVE_BYTES}B`,
      resumeGap: "3072B",
      headroom: `${HEADROOM_DELAYS}delay`,
    },
  };
}

/** A port's share of the free buffer doubles with each doubling of its rate over the hosts', up to all of it. */
function alphasOf({ hostRateBps, switchPortRatesBps }: Ns3Fabric) {
  const byRate = switchPortRatesBps.flatMap((rateBps) => {
    let factor = 1;
    while (rateBps > factor * hostRateBps && factor * BASE_ALPHA < 1) factor *= 2;
    return factor === 1 ? [] : [{ rate: formatRate(rateBps), alpha: factor * BASE_ALPHA }];
  });
  return { alpha: BASE_ALPHA, byRate: byRate.length > 0 ? byRate : undefined };
}

/**
 * ns-3 takes each port's headroom and reserve out of the pool once, and a scenario does so for each lane, so further
 * lanes get theirs on top. So do long links whose headroom does not fit: ns-3's unsigned pool wraps round there.
 */
function largerBuffers({ routes: { wiring } }: Ns3Fabric, bufferBytes: number, lanes: number) {
  const switchesByBytes = new Map<number, string[]>();
  wiring.topology.nodes.forEach(({ name, isSwitch }, node) => {
    if (!isSwitch) return;
    let setAsideBytes = 0;
    let longBytes = 0;
    for (const port of wiring.networkPortsOf(node)) {
      const { rateBps, delayPs } = wiring.linkOf(port);
      const headroomBytes = Math.floor((HEADROOM_DELAYS * delayPs * rateBps) / BIT_PS);
      setAsideBytes += headroomBytes + RESERVE_BYTES;
      if (delayPs >= LONG_DELAY_PS) longBytes += headroomBytes;
    }
    const extraBytes = (lanes - 1) * setAsideBytes + (setAsideBytes >= bufferBytes ? longBytes : 0);
    if (extraBytes > 0) append(switchesByBytes, bufferBytes + extraBytes, name);
  });
  const entries = [...switchesByBytes].map(([bytes, switches]) => ({ switches, buffer: formatBytes(bytes) }));
  return entries.length > 0 ? entries : undefined;
}
