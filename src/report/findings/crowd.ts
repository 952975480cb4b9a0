import type { Traffic } from "./traffic.js";

/** Who used a link while one flow, the witness, was sending. */
export interface Crowd {
  readonly port: number;
  readonly witness: number;
  /** The most flows that were on the link at one time. */
  readonly flows: readonly number[];
  /** The share of the link's rate that was in use. */
  readonly load: number;
  /** The links that the witness could have taken at this hop of an equally short path, least used first. */
  readonly alternatives: readonly { readonly port: number; readonly load: number }[];
  /** The rate of the link and its alternatives together. */
  readonly capacityBps: number;
  /** What the hosts that were using these links, when this one had most flows, could have sent and received. */
  readonly demandBps: number;
}

/** This takes a pass over the flows, so it is only for the few links that findings name. */
export function crowdAt(traffic: Traffic, port: number, witness: number): Crowd {
  const { wiring, hops, firstHop, startPs, sendingPs } = traffic;
  const [fromPs, toPs] = [startPs[witness], traffic.endPs(witness)];
  const parallel = parallelPorts(traffic, port, witness);
  const place = new Int32Array(wiring.portCount);
  for (let index = 0; index < parallel.length; index++) place[parallel[index]] = index + 1;

  const loads = new Float64Array(parallel.length);
  const onLink: number[] = [];
  const onAny: number[] = [];
  for (let flow = 0; flow < traffic.count && startPs[flow] < toPs; flow++) {
    const endPs = startPs[flow] + sendingPs[flow];
    if (endPs <= fromPs) continue;
    for (let hop = firstHop[flow]; hop < firstHop[flow + 1]; hop++) {
      const used = hops[hop];
      if (place[used] === 0) continue;
      const share = (Math.min(toPs, endPs) - Math.max(fromPs, startPs[flow])) / (toPs - fromPs);
      loads[place[used] - 1] += (share * traffic.rateBps[flow]) / wiring.rateBps[used];
      onAny.push(flow);
      if (used === port) onLink.push(flow);
    }
  }

  const peakPs = busiestMoment(traffic, onLink);
  const isSending = (flow: number) => startPs[flow] <= peakPs && peakPs < traffic.endPs(flow);
  const rateOf = (ports: readonly number[]) => [...new Set(ports)].reduce((sum, own) => sum + wiring.rateBps[own], 0);
  const sending = onAny.filter(isSending);
  return {
    port,
    witness,
    flows: onLink.filter(isSending),
    load: Math.min(1, loads[place[port] - 1]),
    alternatives: parallel
      .map((other, index) => ({ port: other, load: Math.min(1, loads[index]) }))
      .filter((other) => other.port !== port)
      .sort((a, b) => a.load - b.load || a.port - b.port),
    capacityBps: rateOf(parallel),
    demandBps: Math.min(
      rateOf(sending.map((flow) => traffic.firstPort(flow))),
      rateOf(sending.map((flow) => traffic.lastPort(flow))),
    ),
  };
}

/** The ports at the same hop as `port` on all of the flow's shortest paths. */
function parallelPorts(traffic: Traffic, port: number, flow: number): readonly number[] {
  const { wiring } = traffic;
  const { routes } = traffic.results.model;
  const dst = wiring.neighbourOf(traffic.lastPort(flow));
  const hop = traffic.pathOf(flow).indexOf(port);
  if (hop < 0) return [port];
  let ports = routes.portsToward(wiring.nodeOf[traffic.firstPort(flow)], dst);
  for (let passed = 0; passed < hop; passed++) {
    ports = [...new Set(ports.map((own) => wiring.neighbourOf(own)))].flatMap((node) => routes.portsToward(node, dst));
  }
  return ports;
}

/** `flows` are in order of their start. */
function busiestMoment(traffic: Traffic, flows: readonly number[]): number {
  const endsPs = Float64Array.from(flows, (flow) => traffic.endPs(flow)).sort();
  let [ended, most, peakPs] = [0, 0, 0];
  for (let begun = 1; begun <= flows.length; begun++) {
    const nowPs = traffic.startPs[flows[begun - 1]];
    while (endsPs[ended] <= nowPs) ended++;
    if (begun - ended <= most) continue;
    most = begun - ended;
    peakPs = nowPs;
  }
  return peakPs;
}
