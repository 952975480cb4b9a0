import { BIT_PS } from "../settings/units.js";
import type { FastestPaths, Path, PathFinder } from "../topology/paths.js";
import { dataWireBytes } from "./framing.js";
import type { HostContext } from "./host-context.js";
import { idealTimePs } from "./ideal.js";
import type { PathPlan } from "./transport.js";

/** Works out, once for all connections whose paths are alike, their round trip, timeout and algorithms. */
export class PathPlans {
  /** By job, path there and path back. */
  private readonly plans: PathPlan[][][];

  constructor(
    private readonly context: HostContext,
    private readonly paths: PathFinder,
  ) {
    this.plans = context.transports.map(() => []);
  }

  of(job: number, src: number, dst: number, ports: number): PathPlan {
    const { routing, transports } = this.context;
    const port = routing.healthy.hostPort(transports[job].hashSalt, src, dst, ports);
    return this.planFor(job, this.paths.through(port, dst), this.paths.between(dst, src));
  }

  private planFor(job: number, there: FastestPaths, back: FastestPaths): PathPlan {
    this.plans[job][there.id] ??= [];
    const plans = this.plans[job][there.id];
    if (plans[back.id] === undefined) {
      const { transports, counters, patience, trimming } = this.context;
      const transport = transports[job];
      const { framing, selective } = transport;
      const { mtuBytes } = framing;
      const baseRttPs = transport.baseRttPs ?? idealTimePs(mtuBytes, there, back, framing);
      // A flow on many paths is not held to the rate of one link between switches.
      const limitsOf = ({ ratesBps }: Path) =>
        transport.multiPath ? [ratesBps[0], ratesBps[ratesBps.length - 1]] : ratesBps;
      const bottleneckBps = Math.max(...there.paths.map((path) => Math.min(...limitsOf(path))));
      const path = {
        lineRateBps: there.paths[0].ratesBps[0],
        baseRttPs,
        bdpBytes: (baseRttPs * bottleneckBps) / BIT_PS,
        mtuBytes,
        packetBytes: dataWireBytes(mtuBytes, framing),
        trimming,
      };
      // A window that shrinks can leave a few packets whose ACK the receiver still holds back.
      const needsTimeout = Number.isFinite(patience.firstLossPs) || !framing.ackPerPacket;
      const queuesPs = selective ? patience.selectivePs : patience.goBackPs;
      plans[back.id] = {
        job,
        transport,
        counters: counters[job],
        path,
        timeoutPs: transport.timeoutPs ?? (needsTimeout ? 3 * baseRttPs + queuesPs : Number.POSITIVE_INFINITY),
        timeoutAdapts: transport.timeoutPs === undefined && needsTimeout,
        firstTimeoutPs: transport.timeoutPs === undefined && framing.ackPerPacket ? patience.firstLossPs : 0,
        createControl: transport.controlFor(path),
        createBalancer: transport.balancerFor(path),
      };
    }
    return plans[back.id];
  }
}
