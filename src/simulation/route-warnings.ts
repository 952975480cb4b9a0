import { quote } from "../base/settings/errors.js";
import { RouteHistory } from "../routing/route-history.js";
import type { Model } from "./model.js";

/** Where a run departs from a real machine's forwarding tables, or may deadlock by them. */
export function doubtsAboutRoutes({ routes, transports, faults, convergencePs, buffer }: Model): string[] {
  if (!routes.given) return [];
  const ignoring = transports.filter(({ balancing }) => !balancing.byDestination);
  const doubts = [...new Set(ignoring.map(({ names }) => names.balancing))].map(
    (name) =>
      `The balancer ${quote(name)} ignores the forwarding tables in topology.routes. Only d-mod-k follows them.`,
  );
  if (ignoring.length === transports.length) return doubts;
  const mayDeadlock = buffer.credits !== undefined;
  if (mayDeadlock && routes.given.canDeadlock()) {
    doubts.push("The forwarding tables in topology.routes have a credit loop, so traffic in one lane may deadlock.");
  } else if (
    mayDeadlock &&
    ignoring.length > 0 &&
    routes.given.canDeadlock((node, host) => routes.portsToward(node, host))
  ) {
    doubts.push(
      "Jobs that follow the forwarding tables and jobs that do not may deadlock in one lane. Give them different lanes, or one balancer.",
    );
  }
  if (new RouteHistory(routes, faults, convergencePs).changes) {
    doubts.push("While routes avoid a link that is down, computed routes replace the tables in topology.routes.");
  }
  return doubts;
}
