import type { FastestPaths, PathFinder } from "../../routing/paths.js";
import { flowPathOf } from "../../transport/flow-path.js";
import type { PathPlan } from "../../transport/transport.js";
import type { NetworkContext } from "../context.js";

/** Works out, once for all connections whose paths are alike, their round trip, timeout and algorithms. */
export class PathPlans {
  /** By job, path there and path back. */
  private readonly networkPlans: PathPlan[][][];
  private readonly nvLinkPlans: PathPlan[][][];

  constructor(
    private readonly context: NetworkContext,
    private readonly paths: PathFinder,
  ) {
    this.networkPlans = context.transports.map(() => []);
    this.nvLinkPlans = context.transports.map(() => []);
  }

  of(job: number, src: number, dst: number, ports: number): PathPlan {
    const { routing, transports, wiring } = this.context;
    const port = routing.healthy.hostPort(transports[job].hashSalt, src, dst, ports);
    const there = this.paths.through(port, dst);
    const back = this.paths.between(dst, src);
    const overNvLink = wiring.shareServer(src, dst);
    const known = (overNvLink ? this.nvLinkPlans : this.networkPlans)[job];
    known[there.id] ??= [];
    known[there.id][back.id] ??= overNvLink ? this.nvLinkPlan(job, there, back) : this.networkPlan(job, there, back);
    return known[there.id][back.id];
  }

  private networkPlan(job: number, there: FastestPaths, back: FastestPaths): PathPlan {
    const { transports, counters, timeoutBudget } = this.context;
    const transport = transports[job];
    const { framing, selective } = transport;
    const path = flowPathOf(transport, there, back, this.context.trimming);
    // A window that shrinks can leave a few packets whose ACK a selective receiver still holds back.
    const mayStall = selective && !framing.ackPerPacket && transport.names.congestion !== "none";
    const isAuto = transport.timeoutPs === undefined;
    const timeoutAwaitsLoss = isAuto && timeoutBudget.isLossless && !mayStall;
    const timeoutAdapts = isAuto && (selective || timeoutAwaitsLoss);
    const queuesPs = timeoutAdapts ? timeoutBudget.adaptivePs : timeoutBudget.fixedPs;
    return {
      job,
      transport,
      counters: counters[job],
      path,
      host: framing.host,
      timeoutPs: transport.timeoutPs ?? 3 * path.baseRttPs + queuesPs,
      timeoutAdapts,
      lossTimeoutPs: isAuto ? 3 * path.baseRttPs + timeoutBudget.adaptivePs : undefined,
      timeoutAwaitsLoss,
      silenceIsOutage: timeoutAwaitsLoss || this.context.trimming,
      createControl: transport.controlFor(path),
      createBalancer: transport.balancerFor(path),
    };
  }

  /** Line rate within a fixed window. Neither of the job's algorithms takes part. */
  private nvLinkPlan(job: number, there: FastestPaths, back: FastestPaths): PathPlan {
    const { transports, counters } = this.context;
    const transport = transports[job];
    const { framing } = transport;
    const path = flowPathOf(transport, there, back, this.context.trimming);
    // A round trip is longer under load, when an ACK waits for a data packet at each hop.
    const windowBytes = 2 * path.bdpBytes + 2 * framing.mtuBytes + transport.ackEveryBytes;
    const timeoutPs = transport.timeoutPs ?? 3 * path.baseRttPs;
    return {
      job,
      transport,
      counters: counters[job],
      path,
      host: undefined,
      timeoutPs,
      lossTimeoutPs: timeoutPs,
      timeoutAdapts: transport.timeoutPs === undefined,
      timeoutAwaitsLoss: true,
      silenceIsOutage: true,
      createControl: () => ({ rateBps: path.lineRateBps, windowBytes }),
      createBalancer: undefined,
    };
  }
}
