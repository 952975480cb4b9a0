/** The UDP ports that ns-3's simulators give their flows, packed as in `FlowList.ports`. */
import { addTo, getOrCreate } from "../../base/collections/maps.js";
import type { FlowList } from "../../workloads/flow-list.js";

const FIRST_SOURCE_PORT = 10_000;
const FIRST_DESTINATION_PORT = 100;

function packPorts(source: number, destination: number): number {
  return (source & 0xffff) | (destination << 16);
}

/** Source ports count up for each pair of hosts, through all the lists that are numbered. */
export class HpccPorts {
  private readonly bySource = new Map<number, Map<number, number>>();

  number({ src, dst }: FlowList, destinationPort: (row: number) => number): Int32Array {
    return src.map((source, row) => {
      const byDestination = getOrCreate(this.bySource, source, () => new Map<number, number>());
      return packPorts(FIRST_SOURCE_PORT + countUp(byDestination, dst[row]), destinationPort(row));
    });
  }
}

/** Source ports count up for each sender, and destination ports for each receiver. */
export function conweavePorts({ src, dst }: FlowList): Int32Array {
  const sent = new Map<number, number>();
  const received = new Map<number, number>();
  return src.map((source, row) =>
    packPorts(FIRST_SOURCE_PORT + countUp(sent, source), FIRST_DESTINATION_PORT + countUp(received, dst[row])),
  );
}

/** Returns the count as it was before. */
const countUp = (counts: Map<number, number>, key: number): number => addTo(counts, key, 1) - 1;
