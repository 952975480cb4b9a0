/** topology.conf says which switches are joined, but not by how many cables, nor how fast they are. */

import FlatQueue from "flatqueue";
import { SettingError } from "../../base/settings/errors.js";
import { LIMITS } from "../../base/settings/limits.js";
import { formatRate } from "../../base/settings/units.js";
import type { FileOptions } from "../../topology/settings.js";
import type { Link } from "../../topology/topology.js";
import { Place } from "../text/place.js";
import { checkCount } from "../text/values.js";

/** In node numbers, where switch i is node `firstSwitch + i`. */
export interface TreeSwitch {
  readonly hosts: readonly number[];
  readonly children: readonly number[];
}

export function cableTree(file: string, tree: readonly TreeSwitch[], firstSwitch: number, options: FileOptions) {
  const { defaults, oversubscription, parallelLinks, uplinkBps } = options;
  if (oversubscription !== undefined && uplinkBps !== undefined) {
    throw new SettingError(["topology", "uplinkRate"], "cannot go with oversubscription, which sets that rate.");
  }
  const hostBps = options.rateBps ?? defaults.rateBps;
  const top = new Place(file, 1);
  const links: Link[] = [];
  const join = (a: number, b: number, rateBps: number, cables = 1) => {
    checkCount(top, "links", links.length + cables);
    const delayPs = options.delayPs ?? defaults.delayPs;
    for (let cable = 0; cable < cables; cable++) links.push({ a, b, rateBps, delayPs, loss: 0 });
  };

  // What each switch must pass upward. Only the hosts' share is oversubscribed, so higher tiers do not block.
  const upwardBps = tree.map(({ hosts }) => (hosts.length * hostBps) / (oversubscription ?? 1));
  let pairs = 0;
  for (const [index, parents] of bottomUp(tree.map(({ children }) => children.map((child) => child - firstSwitch)))) {
    for (const host of tree[index].hosts) join(host, firstSwitch + index, hostBps);
    const shareBps = upwardBps[index] / parents.length;
    let [cables, rateBps] = [parallelLinks ?? defaults.parallelLinks, uplinkBps ?? hostBps];
    if (oversubscription !== undefined && shareBps > 0 && parents.length > 0) {
      // The count is rounded up, and the cables are slowed to keep the ratio exact.
      cables = parallelLinks ?? Math.min(LIMITS.parallelLinks, Math.ceil(shareBps / hostBps - 1e-9));
      rateBps = Math.round(shareBps / cables);
      if (!(rateBps >= LIMITS.minRateBps && rateBps <= LIMITS.maxRateBps)) {
        const range = `${formatRate(LIMITS.minRateBps)} to ${formatRate(LIMITS.maxRateBps)}`;
        throw new SettingError(["topology", "oversubscription"], `needs cables outside the range of ${range}.`);
      }
    }
    for (const parent of parents) {
      join(firstSwitch + index, firstSwitch + parent, rateBps, cables);
      upwardBps[parent] += shareBps;
      pairs++;
    }
  }

  const assumptions: string[] = [];
  if (links.length > 0 && options.rateBps === undefined) {
    const which = (uplinkBps ?? oversubscription) === undefined ? "Cables" : "Hosts' cables";
    assumptions.push(`${which} run at ${formatRate(hostBps)} (topology.rate).`);
  }
  if (pairs > 0 && (oversubscription ?? parallelLinks ?? uplinkBps) === undefined) {
    assumptions.push(
      "One cable joins a switch to each parent, which may be far fewer than the machine has (topology.oversubscription, or parallelLinks and uplinkRate).",
    );
  }
  return { links, assumptions };
}

/**
 * Each switch with its parents, children first. Real files have cycles: there the switch with the fewest children left
 * is taken as the lower one. Two switches that list each other are joined once.
 */
function bottomUp(children: readonly (readonly number[])[]): [number, number[]][] {
  const above = children.map(() => new Set<number>());
  for (const [parent, own] of children.entries()) for (const child of own) above[child].add(parent);
  const waiting = children.map((own) => own.length);
  const left = new Set(children.keys());
  const ready = [...left].filter((index) => waiting[index] === 0);
  const fewestWaiting = new FlatQueue<number>();
  const enqueue = (index: number) => fewestWaiting.push(index, waiting[index] * children.length + index);
  left.forEach(enqueue);
  const order: [number, number[]][] = [];
  while (left.size > 0) {
    const index = (ready.pop() ?? fewestWaiting.pop()) as number;
    if (!left.delete(index)) continue;
    for (const parent of above[index]) {
      if (!left.has(parent)) continue;
      if (--waiting[parent] === 0) ready.push(parent);
      else enqueue(parent);
    }
    order.push([index, [...new Set([...above[index], ...children[index]])].filter((other) => left.has(other))]);
  }
  return order;
}
