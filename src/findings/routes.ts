import { counted, sentences } from "../base/words.js";
import { idealTimePs } from "../fabric/ideal.js";
import type { Finding } from "../results/records.js";
import type { FastestPaths } from "../routing/paths.js";
import { MAX_HOPS } from "../routing/router.js";
import type { Model } from "../simulation/model.js";
import type { Cause } from "./cause.js";
import { flowDelay, flowsByJob } from "./names.js";
import { SLOW_FLOW } from "./slowness.js";
import type { Traffic } from "./traffic.js";

/** A note on static routes over a topology file that came without forwarding tables. */
export function explainAssumedRoutes({ experiment, routes, transports }: Model): Finding[] {
  const { scenario, topology } = experiment;
  const isStatic = transports.some(({ balancing }) => balancing.byDestination);
  if (scenario.topology.kind !== "file" || topology.forwarding || !isStatic) return [];
  const hasAddresses = topology.links.some(({ ends }) => ends);
  const text = sentences(
    "The paths are assumed: the topology file has no routes, so balanced ones that cannot deadlock were computed, and on the real machine other flows may share links.",
    routes.isUpDown && "Some shortest paths are left out, since together they could deadlock.",
    `For the real paths, give the output of dump_fts as topology.routes${hasAddresses ? "" : ", and that of ibnetdiscover as topology.path"}.`,
  );
  return [{ kind: "assumed-routes", text }];
}

/** Those of `flows` that were about as fast as their routes allow, where these need not be the shortest. */
export function explainDetours(traffic: Traffic, flows: readonly number[]): Cause[] {
  const { routes } = traffic.results.model;
  if (!routes.isUpDown && !routes.given) return [];
  const links = new Int32Array(MAX_HOPS);
  const pathOf = (flow: number, what: "data" | "acks"): FastestPaths => {
    const own = [...links.subarray(0, traffic.trace(flow, traffic.routersOf(flow)[0], what, links, 0))];
    const ports = own.map((link) => traffic.links.mostQueued(link));
    const ratesBps = ports.map((port) => traffic.wiring.rateBps[port]);
    const latencyPs = ports.reduce((sumPs, port) => sumPs + traffic.wiring.latencyPs(port), 0);
    return { id: -1, paths: [{ ratesBps, latencyPs, isNvLink: traffic.wiring.isNvLink(ports[0]) }] };
  };
  const detoured = flows.filter((flow) => {
    const bytes = traffic.slowness[traffic.job[flow]].bytes[traffic.row[flow]];
    const { framing } = traffic.transportOf(flow);
    const alonePs = idealTimePs(bytes, pathOf(flow, "data"), pathOf(flow, "acks"), framing);
    return traffic.finishPs(flow) - traffic.startPs[flow] < SLOW_FLOW * alonePs;
  });
  if (detoured.length === 0) return [];
  const worst = traffic.worstOf(detoured);
  const isGiven = routes.given && traffic.transportOf(worst).balancing.byDestination;
  const [there, back] = (["data", "acks"] as const).map((what) => pathOf(worst, what).paths[0].ratesBps.length - 1);
  const text = sentences(
    `${flowsByJob(traffic, detoured)} did not take the fastest path, ${isGiven ? "as the forwarding tables give another" : "which routes that cannot deadlock leave out"}.`,
    `${flowDelay(traffic, worst)}, through ${counted(there, "switch", "switches")} there and ${back} back.`,
  );
  return [{ kind: "detour", text, flows: detoured }];
}
