import { dataWireBytes, packetCount } from "../../network/framing.js";
import { Router } from "../../network/router.js";
import { BIT_PS } from "../../settings/units.js";
import type { Results } from "../../simulation/results.js";
import type { Wiring } from "../../topology/wiring.js";
import { laneOf, portsOf } from "../../workloads/flow-program.js";
import { type JobSlowness, SLOW_FLOW } from "./slowness.js";

/**
 * The flows of all jobs in order of their start, each as a fluid that runs evenly along its path while it sends. That is
 * as much as a run's flow times and port totals can tell, and findings may not rely on more.
 */
export class Traffic {
  readonly wiring: Wiring;
  readonly count: number;
  readonly job: Int32Array;
  readonly row: Int32Array;
  readonly startPs: Float64Array;
  /** Its time less a round trip on an empty path. */
  readonly sendingPs: Float64Array;
  /** What `sendingPs` would be with its path to itself. */
  readonly alonePs: Float64Array;
  /** With headers. */
  readonly rateBps: Float64Array;
  /** Its time beyond the ideal; 0 unless it is slow and measured. */
  readonly lostPs: Float64Array;
  /** Flow f leaves by the ports `hops[firstHop[f]]` up to, but not including, `hops[firstHop[f + 1]]`. */
  readonly firstHop: Int32Array;
  readonly hops: Int32Array;
  /** By port: the `sendingPs` of all its flows. */
  readonly flowTimePs: Float64Array;
  private readonly latencyPs: Float64Array;
  private readonly router: Router;

  constructor(
    readonly results: Results,
    readonly slowness: readonly JobSlowness[],
  ) {
    const { routes } = results.model;
    this.wiring = routes.wiring;
    this.router = new Router(routes);
    ({ job: this.job, row: this.row, startPs: this.startPs } = inStartOrder(results, slowness));
    this.count = this.job.length;
    this.sendingPs = new Float64Array(this.count);
    this.alonePs = new Float64Array(this.count);
    this.rateBps = new Float64Array(this.count);
    this.lostPs = new Float64Array(this.count);
    this.firstHop = new Int32Array(this.count + 1);
    this.hops = new Int32Array(this.count * (routes.longestPathSwitches + 1));
    this.flowTimePs = new Float64Array(this.wiring.portCount);
    this.latencyPs = new Float64Array(this.wiring.portCount);
    for (let flow = 0; flow < this.count; flow++) {
      this.firstHop[flow + 1] = this.trace(flow, false, this.hops, this.firstHop[flow]);
      this.time(flow);
    }
  }

  /** Writes the ports that a flow's data or ACKs leave by into `ports` from `at`, and returns where they end. */
  trace(flow: number, acks: boolean, ports: Int32Array, at: number): number {
    const { router, wiring } = this;
    const { flows } = this.results.jobs[this.job[flow]].job;
    const { hashSalt } = this.results.model.transports[this.job[flow]];
    const row = this.row[flow];
    const src = acks ? flows.dst[row] : flows.src[row];
    const dst = acks ? flows.src[row] : flows.dst[row];
    const sent = portsOf(flows, row);
    const word = acks ? (sent << 16) | (sent >>> 16) : sent;
    let end = at;
    for (let port = router.hostPort(hashSalt, src, dst, word); ; ) {
      ports[end++] = port;
      const node = wiring.neighbourOf(port);
      if (node === dst) return end;
      port = router.switchPort(hashSalt, node, src, dst, word);
    }
  }

  pathOf(flow: number): Int32Array {
    return this.hops.subarray(this.firstHop[flow], this.firstHop[flow + 1]);
  }

  firstPort(flow: number): number {
    return this.hops[this.firstHop[flow]];
  }

  lastPort(flow: number): number {
    return this.hops[this.firstHop[flow + 1] - 1];
  }

  endPs(flow: number): number {
    return this.startPs[flow] + this.sendingPs[flow];
  }

  /** The rate of its slowest link. */
  pathBps(flow: number): number {
    return (this.rateBps[flow] * this.sendingPs[flow]) / this.alonePs[flow];
  }

  laneBit(flow: number): number {
    return 1 << laneOf(this.results.jobs[this.job[flow]].job, this.row[flow]);
  }

  /** Of the links' delays alone. */
  roundTripPs(flow: number): number {
    let sumPs = 0;
    for (let hop = this.firstHop[flow]; hop < this.firstHop[flow + 1]; hop++) sumPs += this.latencyPs[this.hops[hop]];
    return 2 * sumPs;
  }

  slowdown(flow: number): number {
    return this.slowness[this.job[flow]].slowdown[this.row[flow]];
  }

  /** The flow that lost most time, the first of equals. */
  worstOf(flows: readonly number[]): number {
    let worst = flows[0];
    for (let at = 1; at < flows.length; at++) if (this.lostPs[flows[at]] > this.lostPs[worst]) worst = flows[at];
    return worst;
  }

  lostBy(flows: readonly number[]): number {
    return flows.reduce((sumPs, flow) => sumPs + this.lostPs[flow], 0);
  }

  private time(flow: number): void {
    const { results, wiring, hops, latencyPs } = this;
    const job = this.job[flow];
    const row = this.row[flow];
    const { framing } = results.model.transports[job];
    const bytes = this.slowness[job].bytes[row];
    const wireBytes = dataWireBytes(bytes, framing) + (packetCount(bytes, framing) - 1) * framing.headerBytes;
    const packetBits = dataWireBytes(Math.min(bytes, framing.mtuBytes), framing) * BIT_PS;
    const first = this.firstHop[flow];
    const end = this.firstHop[flow + 1];
    let slowestBps = Number.POSITIVE_INFINITY;
    let roundTripPs = 0;
    for (let hop = first; hop < end; hop++) {
      const port = hops[hop];
      latencyPs[port] ||= wiring.latencyPs(port);
      slowestBps = Math.min(slowestBps, wiring.rateBps[port]);
      roundTripPs += 2 * latencyPs[port] + packetBits / wiring.rateBps[port];
    }
    const endPs = results.jobs[job].times.endPs[row];
    const takenPs = (Number.isNaN(endPs) ? results.endPs : endPs) - this.startPs[flow];
    const alonePs = (wireBytes * BIT_PS) / slowestBps;
    const sendingPs = Math.max(alonePs, takenPs - roundTripPs + packetBits / slowestBps);
    this.alonePs[flow] = alonePs;
    this.sendingPs[flow] = sendingPs;
    this.rateBps[flow] = (wireBytes * BIT_PS) / sendingPs;
    for (let hop = first; hop < end; hop++) this.flowTimePs[hops[hop]] += sendingPs;
    const slowdown = this.slowdown(flow);
    if (slowdown >= SLOW_FLOW) this.lostPs[flow] = takenPs - takenPs / slowdown;
  }
}

function inStartOrder({ jobs }: Results, slowness: readonly JobSlowness[]) {
  const most = jobs.reduce((sum, { job }) => sum + job.flows.count, 0);
  const [job, row, startPs] = [new Int32Array(most), new Int32Array(most), new Float64Array(most)];
  let count = 0;
  let sorted = true;
  for (let index = 0; index < jobs.length; index++) {
    const { bytes } = slowness[index];
    for (let own = 0; own < bytes.length; own++) {
      if (Number.isNaN(bytes[own])) continue;
      job[count] = index;
      row[count] = own;
      startPs[count] = jobs[index].times.startPs[own];
      sorted &&= count === 0 || startPs[count - 1] <= startPs[count];
      count++;
    }
  }
  if (sorted) return { job: job.subarray(0, count), row: row.subarray(0, count), startPs: startPs.subarray(0, count) };
  // A plain array's sort merges the runs that are in order already, as most jobs are.
  const order = new Array<number>(count);
  for (let at = 0; at < count; at++) order[at] = at;
  order.sort((a, b) => (startPs[a] < startPs[b] ? -1 : startPs[a] > startPs[b] ? 1 : 0));
  const ordered = { job: new Int32Array(count), row: new Int32Array(count), startPs: new Float64Array(count) };
  for (let at = 0; at < count; at++) {
    ordered.job[at] = job[order[at]];
    ordered.row[at] = row[order[at]];
    ordered.startPs[at] = startPs[order[at]];
  }
  return ordered;
}
