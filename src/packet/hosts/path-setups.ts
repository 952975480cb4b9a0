import { BIT_PS } from "../../base/settings/units.js";
import { dataWireBytes, type HostCosts, hostDelayPs } from "../../fabric/framing.js";
import { idealTimePs } from "../../fabric/ideal.js";
import type { FastestPaths, Path, PathFinder } from "../../routing/paths.js";
import type { FlowPath } from "../../transport/congestion-control.js";
import type { PathSetup, Transport } from "../../transport/transport.js";
import type { NetworkContext } from "../context.js";

/** Works out, once for all connections whose paths are alike, their round trip, timeout and algorithms. */
export class PathSetups {
  /** Over the network and over NVLink: by job, path there and path back. */
  private readonly known: PathSetup[][][][];

  constructor(
    private readonly context: NetworkContext,
    private readonly paths: PathFinder,
  ) {
    this.known = [0, 1].map(() => context.transports.map(() => []));
  }

  of(job: number, src: number, dst: number, ports: number): PathSetup {
    const { routing, transports, wiring } = this.context;
    const port = routing.healthy.hostPort(transports[job].hashSalt, src, dst, ports);
    const there = this.paths.through(port, dst);
    const back = this.paths.between(dst, src);
    const overNvLink = wiring.shareServer(src, dst);
    const known = this.known[Number(overNvLink)][job];
    known[there.id] ??= [];
    known[there.id][back.id] ??= this.create(job, there, back, overNvLink);
    return known[there.id][back.id];
  }

  /** Over NVLink a flow has line rate within a fixed window, and neither of the job's algorithms takes part. */
  private create(job: number, there: FastestPaths, back: FastestPaths, overNvLink: boolean): PathSetup {
    const { transports, counters, timeoutBudget, trimming } = this.context;
    const transport = transports[job];
    const { framing, selective } = transport;
    const path = flowPathOf(transport, there, back, trimming);
    // A window that shrinks can leave a few packets whose ACK a selective receiver still holds back.
    const mayStall = selective && !framing.ackPerPacket && transport.names.congestion !== "none";
    const isAuto = transport.timeoutPs === undefined;
    const timeoutAwaitsLoss = overNvLink || (isAuto && timeoutBudget.isLossless && !mayStall);
    const timeoutAdapts = isAuto && (selective || timeoutAwaitsLoss);
    const queuesPs = timeoutAdapts ? timeoutBudget.adaptivePs : timeoutBudget.fixedPs;
    const timeoutPs = transport.timeoutPs ?? 3 * path.baseRttPs + (overNvLink ? 0 : queuesPs);
    const lossTimeoutPs = isAuto ? 3 * path.baseRttPs + timeoutBudget.adaptivePs : undefined;
    // The NVLink window allows for a longer round trip under load, when an ACK waits for a data packet at each hop.
    const windowBytes = 2 * path.bdpBytes + 2 * framing.mtuBytes + transport.ackEveryBytes;
    return {
      job,
      transport,
      counters: counters[job],
      path,
      host: overNvLink ? undefined : framing.host,
      timeoutPs,
      timeoutAdapts,
      lossTimeoutPs: overNvLink ? timeoutPs : lossTimeoutPs,
      timeoutAwaitsLoss,
      silenceIsOutage: timeoutAwaitsLoss || trimming,
      createControl: overNvLink ? () => ({ rateBps: path.lineRateBps, windowBytes }) : transport.controlFor(path),
      createBalancer: overNvLink ? undefined : transport.balancerFor(path),
    };
  }
}

/** What a job's algorithms are told of a connection on those paths. */
export function flowPathOf(transport: Transport, there: FastestPaths, back: FastestPaths, trimming: boolean): FlowPath {
  const { framing, multiPath } = transport;
  const { mtuBytes } = framing;
  const [first] = there.paths;
  const givenRttPs = first.isNvLink ? undefined : transport.baseRttPs;
  const baseRttPs = givenRttPs ?? idealTimePs(mtuBytes, there, back, { ...framing, host: undefined });
  // A flow on many paths is not held to the rate of one link between switches.
  const limitsOf = ({ ratesBps }: Path) => (multiPath ? [ratesBps[0], ratesBps[ratesBps.length - 1]] : ratesBps);
  const bottleneckBps = Math.max(...there.paths.map((path) => Math.min(...limitsOf(path))));
  return {
    lineRateBps: first.ratesBps[0],
    baseRttPs,
    bdpBytes: (baseRttPs * bottleneckBps) / BIT_PS,
    mtuBytes,
    packetBytes: dataWireBytes(mtuBytes, framing),
    trimming,
  };
}

/** A connection's bandwidth-delay product as a workload sees it: with the time that its host takes over a message. */
export function connectionBdpBytes(path: FlowPath, host: HostCosts | undefined): number {
  return path.bdpBytes + (hostDelayPs(Number.POSITIVE_INFINITY, host) * path.lineRateBps) / BIT_PS;
}
