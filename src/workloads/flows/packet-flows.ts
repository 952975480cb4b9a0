/** Flows of the first DCQCN simulator, which are counted in packets and have a time at which they stop. */
import { groupBy } from "../../base/collections/maps.js";
import { BIT_PS } from "../../base/settings/units.js";
import type { Wiring } from "../../topology/wiring.js";
import type { FlowList } from "../flow-list.js";

/**
 * The row of a flow that its stop would cut short before `endPs`, since a host's links cannot carry all that is due by
 * then. Flows here always run to their last byte, so such a list would give another result.
 */
export function firstCutShort(
  flows: FlowList,
  stopPs: Float64Array,
  endPs: number,
  wiring: Wiring,
): number | undefined {
  const { startPs, bytes } = flows;
  const due = [...startPs.keys()].filter((row) => stopPs[row] < endPs).sort((a, b) => startPs[a] - startPs[b]);
  for (const hosts of [flows.src, flows.dst]) {
    for (const [host, rows] of groupBy(due, (row) => hosts[row])) {
      const rateBps = wiring.portsOf(host).reduce((sum, port) => sum + wiring.rateBps[port], 0);
      // Within one busy period of the host's links, some flow ends last.
      let [busyUntilPs, lastStopPs] = [0, 0];
      for (const row of rows) {
        const wirePs = (bytes[row] * BIT_PS) / rateBps;
        lastStopPs = Math.max(startPs[row] < busyUntilPs ? lastStopPs : 0, stopPs[row]);
        busyUntilPs = Math.max(busyUntilPs, startPs[row]) + wirePs;
        if (startPs[row] + wirePs > stopPs[row] || busyUntilPs > lastStopPs) return row;
      }
    }
  }
  return undefined;
}
