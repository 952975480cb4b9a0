import { addTo, getOrCreate } from "../../base/collections/maps.js";
import { dataWireBytes } from "../../fabric/framing.js";
import { ackPorts } from "../../routing/header-fields.js";
import { Router } from "../../routing/router.js";
import type { Model } from "../../simulation/model.js";
import { portsOf } from "../../workloads/flow-list.js";
import { ackShare, type Load, loadOf } from "../flow-load.js";

export interface Demand {
  readonly data: Load;
  readonly acks: Load;
  /** The rate of its ACKs over its own. */
  readonly ackShare: number;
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
    const { framing } = transport;
    const ports = portsOf(flows, row);
    return {
      data: loadOf(this.router, transport, flows.src[row], flows.dst[row], ports),
      acks: loadOf(this.router, transport, flows.dst[row], flows.src[row], ackPorts(ports)),
      ackShare: ackShare(transport),
      packetBytes: dataWireBytes(framing.mtuBytes, framing),
    };
  }

  /** Max-min fair rates on the wire, in what the flows' ACKs leave of each link. */
  ratesBps(demands: readonly Demand[]): Float64Array {
    const { rateBps } = this.model.routes.wiring;
    const loads = demands.map(({ data }) => data);
    let rates = maxMinRates(loads, (port) => rateBps[port]);
    for (let round = 0; round < ACK_CORRECTIONS; round++) {
      const ackBps = new Map<number, number>();
      demands.forEach(({ acks, ackShare }, flow) => {
        for (const [port, share] of acks) addTo(ackBps, port, ackShare * share * rates[flow]);
      });
      rates = maxMinRates(loads, (port) => Math.max(rateBps[port] / 2, rateBps[port] - (ackBps.get(port) ?? 0)));
    }
    return rates;
  }
}

/** Progressive filling: all rates rise together, and each stops when one of its links is full. */
export function maxMinRates(loads: readonly Load[], capacityOf: (port: number) => number): Float64Array {
  const links = new Map<number, { free: number; rising: number; open: number; flows: number[] }>();
  loads.forEach((load, flow) => {
    for (const [port, share] of load) {
      const link = getOrCreate(links, port, () => ({ free: capacityOf(port), rising: 0, open: 0, flows: [] }));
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
