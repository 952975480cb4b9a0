import { getOrCreate } from "../base/collections/maps.js";
import type { Routes } from "./routes.js";

/** By hop: the most that all the links of that hop can carry together. */
export type Widths = readonly number[];

/** What the paths between two hosts offer a flow that is spread over at most `mostPaths` of them. */
export class PathWidths {
  private readonly known = new Map<string, Widths>();

  constructor(
    private readonly routes: Routes,
    private readonly mostPaths: number,
  ) {}

  /** A flow leaves its host by one port at a time. */
  from(hostPort: number, dst: number): Widths {
    const { wiring } = this.routes;
    const first = wiring.neighbourOf(hostPort);
    const cabling = wiring.networkPortsOf(dst).map((port) => `${wiring.neighbourOf(port)}:${wiring.rateBps[port]}`);
    return [wiring.rateBps[hostPort], ...getOrCreate(this.known, `${first} ${cabling}`, () => this.beyond(first, dst))];
  }

  private beyond(first: number, dst: number): Widths {
    const { routes } = this;
    const widths: number[] = [];
    for (let nodes = [first]; nodes[0] !== dst; ) {
      const ports = nodes.flatMap((node) => routes.portsToward(node, dst));
      const ratesBps = Float64Array.from(ports, (port) => routes.wiring.rateBps[port]).sort();
      widths.push(ratesBps.slice(-this.mostPaths).reduce((sum, rateBps) => sum + rateBps, 0));
      nodes = [...new Set(ports.map((port) => routes.wiring.neighbourOf(port)))];
    }
    return widths;
  }
}
