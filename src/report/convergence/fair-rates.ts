import { dataWireBytes } from "../../network/framing.js";
import { Router } from "../../network/router.js";
import type { Transport } from "../../network/transport.js";
import type { Model } from "../../simulation/model.js";
import { portsOf } from "../../workloads/flow-program.js";

/** The share of a flow's rate that each port carries. */
type Load = ReadonlyMap<number, number>;

export interface Demand {
  readonly data: Load;
  readonly acks: Load;
  /** A full packet on the wire. */
  readonly packetBytes: number;
}

/** ACKs take a few percent of a link, so two corrections leave an error below 0.1%. */
const ACK_CORRECTIONS = 2;

/** What flows could send if they shared the fabric perfectly. */
export class FairRates {
  private readonly router: Router;

  constructor(private readonly model: Model) {
    this.router = new Router(model.routes);
  }

  demandOf(job: number, row: number): Demand {
    const { flows } = this.model.experiment.jobs[job];
    const transport = this.model.transports[job];
    const { framing, ackEveryBytes } = transport;
    const packetBytes = dataWireBytes(framing.mtuBytes, framing);
    const ackShare = framing.ackBytes / Math.max(packetBytes, ackEveryBytes);
    const ports = portsOf(flows, row);
    return {
      data: this.loadOf(transport, flows.src[row], flows.dst[row], ports, 1),
      acks: this.loadOf(transport, flows.dst[row], flows.src[row], (ports << 16) | (ports >>> 16), ackShare),
      packetBytes,
    };
  }

  /** Max-min fair rates on the wire, in what the flows' ACKs leave of each link. */
  ratesBps(demands: readonly Demand[]): Float64Array {
    const { rateBps } = this.model.routes.wiring;
    const loads = demands.map(({ data }) => data);
    let rates = maxMinRates(loads, (port) => rateBps[port]);
    for (let round = 0; round < ACK_CORRECTIONS; round++) {
      const ackBps = new Map<number, number>();
      demands.forEach(({ acks }, flow) => {
        for (const [port, share] of acks) add(ackBps, port, share * rates[flow]);
      });
      rates = maxMinRates(loads, (port) => Math.max(rateBps[port] / 2, rateBps[port] - (ackBps.get(port) ?? 0)));
    }
    return rates;
  }

  /** A multi-path flow splits evenly at each switch. */
  private loadOf(transport: Transport, src: number, dst: number, ports: number, whole: number): Load {
    const { router } = this;
    const { routes } = router;
    const { hashSalt, multiPath } = transport;
    const load = new Map<number, number>();
    for (let reached = new Map([[src, whole]]); !reached.has(dst); ) {
      const next = new Map<number, number>();
      for (const [node, share] of reached) {
        let choices = routes.portsToward(node, dst);
        if (node === src) choices = [router.hostPort(hashSalt, src, dst, ports)];
        else if (!multiPath) choices = [router.switchPort(hashSalt, node, src, dst, ports)];
        for (const port of choices) {
          load.set(port, share / choices.length);
          add(next, routes.wiring.neighbourOf(port), share / choices.length);
        }
      }
      reached = next;
    }
    return load;
  }
}

function add(sums: Map<number, number>, key: number, amount: number): void {
  sums.set(key, (sums.get(key) ?? 0) + amount);
}

/** Progressive filling: all rates rise together, and each stops when one of its links is full. */
export function maxMinRates(loads: readonly Load[], capacityOf: (port: number) => number): Float64Array {
  const links = new Map<number, { free: number; rising: number; open: number; flows: number[] }>();
  loads.forEach((load, flow) => {
    for (const [port, share] of load) {
      const link = links.get(port) ?? { free: capacityOf(port), rising: 0, open: 0, flows: [] };
      links.set(port, link);
      link.rising += share;
      link.open++;
      link.flows.push(flow);
    }
  });
  const rates = new Float64Array(loads.length);
  for (let open = [...links.values()]; open.length > 0; open = open.filter((link) => link.open > 0)) {
    const level = open.reduce((least, { free, rising }) => Math.min(least, free / rising), Number.MAX_VALUE);
    for (const full of open.filter(({ free, rising }) => free / rising <= level * (1 + 1e-9))) {
      for (const flow of full.flows) {
        if (rates[flow] > 0) continue;
        rates[flow] = level;
        for (const [port, share] of loads[flow]) {
          const link = links.get(port) as typeof full;
          link.free -= share * level;
          link.rising -= share;
          link.open--;
        }
      }
    }
  }
  return rates;
}
