import { toBytes } from "../../base/settings/schema.js";
import { portBytes } from "../../fabric/settings.js";
import { Lane } from "../port-record.js";
import type { Ports } from "../ports.js";
import { defineBufferPolicy, type SwitchBuffer, sumBySwitch } from "./policy.js";

export default defineBufferPolicy({
  fabric: "ultra-ethernet",
  size({ queue, trimming, framing }, { wiring, lanes, frameBytes, ratesBps, longestRttPs }) {
    const bytesAt = (rateBps: number) => portBytes(queue, rateBps, { bdp: longestRttPs });
    const queueBytes = new Map([...ratesBps].map((rateBps) => [rateBps, Math.max(frameBytes, bytesAt(rateBps))]));
    const longestQueueBytes = (port: number) => queueBytes.get(wiring.rateBps[port]) as number;
    return {
      lossless: false,
      totalBytes: sumBySwitch(wiring, (port) => lanes.length * longestQueueBytes(port)),
      longestQueueBytes,
      fixedDepth: { bytesAt, isPerOutput: true },
      trimming: trimming ? { queueBytes, trimmedBytes: toBytes(framing.trimmed) } : undefined,
      dropCause: trimming ? "for lack of room even for headers or ACKs" : "from full queues, with trimming off",
      flowEngineLacks: { key: "kind", model: "trimming or packet loss" },
      create: (ports) => new OutputQueues(queueBytes, ports),
    };
  },
});

/** Each lane of each output port has its own space, which always takes one packet. */
class OutputQueues implements SwitchBuffer {
  readonly pauses = false;
  /** No shorter queue is ever full. */
  private readonly leastBytes: number;

  constructor(
    private readonly queueBytes: ReadonlyMap<number, number>,
    private readonly ports: Ports,
  ) {
    this.leastBytes = Math.min(...queueBytes.values());
  }

  readonly admit = (_node: number, _inPort: number, outPort: number, queue: number, bytes: number): boolean => {
    const { ports } = this;
    const outBytes = ports.f64[ports.laneOf(outPort, queue) + Lane.OutBytes];
    if (outBytes + bytes <= this.leastBytes || outBytes === 0) return true;
    return outBytes + bytes <= (this.queueBytes.get(ports.links.rateBps(outPort)) as number);
  };

  readonly release = (): void => {};
}
