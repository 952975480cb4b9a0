import type { Routes } from "../../../routing/routes.js";
import { NONE } from "../../../topology/wiring.js";
import { portsToward } from "./hops.js";

/** Of a pair's shortest paths, finds one whose dearest port is cheapest, with the lower sum as a tie-break at each hop. */
export class CheapestPaths {
  /** By port. The caller keeps it up to date. */
  readonly cost: Float64Array;
  /** By node, for the best way on from it. */
  private readonly worst: Float64Array;
  private readonly sum: Float64Array;
  private readonly exit: Int32Array;
  private readonly seenIn: Float64Array;
  private search = 0;

  constructor(private readonly routes: Routes) {
    const nodes = routes.wiring.topology.nodes.length;
    this.cost = new Float64Array(routes.wiring.portCount);
    this.worst = new Float64Array(nodes);
    this.sum = new Float64Array(nodes);
    this.exit = new Int32Array(nodes);
    this.seenIn = new Float64Array(nodes);
  }

  find(src: number, dst: number): number[] {
    const { routes } = this;
    this.seenIn[dst] = ++this.search;
    this.worst[dst] = this.sum[dst] = 0;
    this.exit[src] = NONE;
    for (const port of portsToward(routes, src, dst)) this.consider(src, port, dst);
    const ports: number[] = [];
    for (let node = src; node !== dst; node = routes.wiring.neighbourOf(this.exit[node])) ports.push(this.exit[node]);
    return ports;
  }

  private consider(node: number, port: number, dst: number): void {
    const { routes, exit } = this;
    const cost = this.cost[port];
    if (exit[node] !== NONE && cost > this.worst[node]) return;
    const next = routes.wiring.neighbourOf(port);
    if (this.seenIn[next] !== this.search) {
      this.seenIn[next] = this.search;
      exit[next] = NONE;
      const count = routes.countToward(next, dst);
      for (let i = 0; i < count; i++) this.consider(next, routes.portToward(next, dst, i), dst);
    }
    const worst = Math.max(cost, this.worst[next]);
    const sum = cost + this.sum[next];
    if (exit[node] === NONE || worst < this.worst[node] || (worst === this.worst[node] && sum < this.sum[node])) {
      exit[node] = port;
      this.worst[node] = worst;
      this.sum[node] = sum;
    }
  }
}
