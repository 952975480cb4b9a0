import { groupBy } from "../collections/maps.js";
import { quote } from "../settings/errors.js";
import { type Algorithms, named } from "./algorithms.js";
import type { Model } from "./model.js";
import { leastCreditShare } from "./plans/credit-plan.js";
import { doubtsAboutRoutes } from "./route-warnings.js";
import { transportOf } from "./scenario.js";
import { FABRIC_DEFAULTS } from "./schema/fabric-settings.js";

/** Combinations of settings that are allowed, but rarely meant. */
export function doubtsAbout(model: Model, algorithms: Algorithms): string[] {
  const {
    experiment: { scenario },
    transports,
  } = model;
  const fabricEcn = FABRIC_DEFAULTS[scenario.fabric.kind].ecn;
  const doubts = scenario.jobs.flatMap((_, job) => {
    const { pacing, congestion, balancing, ecn = scenario.fabric.ecn } = transportOf(scenario, job);
    const name = quote(congestion.kind);
    if (!pacing && congestion.window === "unlimited") {
      return `With neither pacing nor a window, congestion control ${name} has no effect.`;
    }
    // A recorded scenario spells out its balancer and thresholds, so they stay when its algorithm is changed.
    const own = named(algorithms.congestion, congestion.kind);
    if (own?.transport?.balancing !== undefined && balancing.kind === "ecmp") {
      return `Congestion control ${name} runs over ecmp. For its own balancer: --set transport.balancing=null`;
    }
    const isUsual = ({ kmin, kmax, pmax }: { kmin?: unknown; kmax?: unknown; pmax?: number }) =>
      ecn.kmin === kmin && ecn.kmax === kmax && ecn.pmax === pmax;
    const usual = [fabricEcn, ...algorithms.congestion.flatMap((definition) => definition.ecn ?? [])];
    if (!ecn.enabled || isUsual(own?.ecn ?? fabricEcn) || !usual.some(isUsual)) return [];
    return `The ECN thresholds are another algorithm's defaults. For those of ${name}, remove them: --set fabric.ecn=null`;
  });
  if (transports.some(({ selective, nackIntervalPs }) => selective && Number.isFinite(nackIntervalPs))) {
    doubts.push("transport.nackInterval has no effect with selective repeat.");
  }
  const stateful = transports.filter(({ support }) => support.createPort);
  for (const [name, users] of groupBy(stateful, ({ names }) => names.congestion)) {
    if (users.every(({ support }) => support === users[0].support)) continue;
    doubts.push(
      `Jobs use ${quote(name)} with different parameters. Switches keep apart the flows of each set, and may give each the whole of a shared link.`,
    );
  }
  return [...new Set([...doubts, ...doubtsAboutCredits(model), ...doubtsAboutRoutes(model)])];
}

function doubtsAboutCredits({ buffer, framing, routes: { wiring } }: Model): string[] {
  if (buffer.kind !== "credits") return [];
  const leastShare = leastCreditShare(buffer, wiring, framing);
  if (leastShare === 1) return [];
  return [
    `Credits take longer to return than a buffer takes to fill, so a lane gets as little as ${Math.floor(100 * leastShare)}% of its link. Use larger buffers or shorter links.`,
  ];
}
