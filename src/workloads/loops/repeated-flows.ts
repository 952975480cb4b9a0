import { portsOf } from "../flow-list.js";
import { laneOf } from "../job.js";
import type { HostLog } from "../message-log.js";
import type { TrafficModel } from "../traffic-model.js";
import { LOOP, LoopProgram, NODE_SPAN } from "./loop-program.js";
import type { RepeatedFlowsTraffic } from "./loop-traffic.js";

/** A list of flows in the background. Each repeats by itself, and keeps its path. A timer's tag is its row. */
class RepeatedFlowsProgram extends LoopProgram<RepeatedFlowsTraffic> {
  private readonly begun = new Int32Array(this.traffic.flows.count);
  /** By host and entry: the rows of the flows under way. */
  private readonly rows = new Map<number, number>();

  start(): void {
    const { count, src } = this.traffic.flows;
    for (let row = 0; row < count; row++) if (this.messaging.isLocal(src[row])) this.wake(row, 0);
  }

  onTimer(src: number, row: number): void {
    if (!this.repeats.begin(this.begun[row]++)) return;
    const { flows, isClosed } = this.traffic;
    const [dst, bytes, ports] = [flows.dst[row], flows.bytes[row], portsOf(flows, row)];
    const tag = this.logMessage(src, dst, ports, bytes);
    this.messaging.send({ src, dst, bytes, tag, ports, lane: laneOf({ lane: this.job.lane, flows }, row) });
    if (isClosed) this.rows.set(src + NODE_SPAN * tag, row);
    else this.wake(row, 0);
  }

  override onSent(entry: number, src: number): void {
    super.onSent(entry, src);
    const row = this.rows.get(src + NODE_SPAN * entry);
    if (row === undefined) return;
    this.rows.delete(src + NODE_SPAN * entry);
    this.wake(row, this.messaging.nowPs());
  }

  onReceived(): void {}

  private wake(row: number, earliestPs: number): void {
    const { flows, periodPs } = this.traffic;
    const duePs = this.job.startPs + flows.startPs[row] + this.begun[row] * periodPs;
    this.messaging.setTimer(flows.src[row], Math.max(earliestPs, duePs), row);
  }
}

export const REPEATED_FLOWS: TrafficModel<RepeatedFlowsTraffic, HostLog[]> = {
  ...LOOP,
  kind: "repeated-flows",
  createProgram: (job, messaging, repeats) => new RepeatedFlowsProgram(job, messaging, repeats),
  counts: () => ({}),
  listedFlows: ({ flows }) => flows,
  isClosedLoop: ({ isClosed }) => isClosed,
};
