import { ranked } from "../base/collections/lists.js";
import { append } from "../base/collections/maps.js";
import { formatCount } from "../base/settings/units.js";
import { aboutTime, counted, listed, sentences } from "../base/words.js";
import { firstPausedPs } from "../results/ports.js";
import { type Blame, Reason } from "./blame.js";
import type { Cause } from "./cause.js";
import { cableName, flowDelay, flowsByJob, moment } from "./names.js";
import { findPauseTrees, type PauseTree } from "./pause-trees.js";
import type { Traffic } from "./traffic.js";

/** Without victims, a tree is worth a finding only if it paused some link for this share of the run. */
const NOTABLE_SHARE = 0.05;

/** Moves the flows that pauses held up to their tree, as victims, or to its root if they crossed it themselves. */
export function explainPauses(traffic: Traffic, blame: Blame): Cause[] {
  const trees = findPauseTrees(traffic);
  if (trees.length === 0) return [];
  const treesByPort = new Map<number, PauseTree[]>();
  for (const tree of trees) for (const port of tree.depths.keys()) append(treesByPort, port, tree);
  const victims = new Map(trees.map((tree): [PauseTree, number[]] => [tree, []]));
  for (let flow = 0; flow < traffic.count; flow++) {
    if (blame.pausedAt[flow] < 0) continue;
    const tree = likeliestTree(traffic, flow, treesByPort.get(blame.pausedAt[flow]) ?? []);
    if (!tree) continue;
    if (!traffic.mayCross(flow, tree.root)) {
      blame.reason[flow] = Reason.Pause;
      victims.get(tree)?.push(flow);
    } else if (blame.reason[flow] === Reason.Link && tree.depths.has(traffic.links.mostPaused(blame.link[flow]))) {
      blame.link[flow] =
        traffic.pathOf(flow).find((link) => traffic.links.portsOf(link).includes(tree.root)) ?? blame.link[flow];
    }
  }

  const [[tree, own], ...others] = ranked(victims, ([, flows]) => traffic.lostBy(flows));
  const { pausedPs } = traffic.results.ports;
  const longest = ranked(tree.depths.keys(), (port) => pausedPs[port])[0];
  if (own.length === 0 && pausedPs[longest] < NOTABLE_SHARE * (traffic.results.endPs - traffic.results.startPs))
    return [];
  const harmful = others.filter(([, flows]) => flows.length > 0);
  const more = harmful.flatMap(([, flows]) => flows);
  const roots = listed(harmful.map(([{ root }]) => cableName(traffic.results, root)));
  const onCredit = traffic.results.model.buffer.credits !== undefined;
  const text = sentences(
    describeSpread(traffic, tree, longest),
    own.length === 0
      ? "No flow that avoided the congested link was found to be slowed by them."
      : `${own.length === 1 ? "Their victim, which never crossed the congested link, was" : "Their victims, which never crossed the congested link, were"} ${flowsByJob(traffic, own)}; ${flowDelay(traffic, traffic.worstOf(own))}.`,
    harmful.length > 0 &&
      `${onCredit ? "Stalls" : "Pauses"} from ${roots} held up ${counted(more.length, "more victim")}.`,
  );
  return [{ kind: onCredit ? "back-pressure" : "pfc", text, flows: own.concat(more) }];
}

function likeliestTree(traffic: Traffic, flow: number, candidates: readonly PauseTree[]): PauseTree | undefined {
  let likeliest: PauseTree | undefined;
  let highest = 0;
  for (const tree of candidates) {
    const overlapPs = Math.min(tree.toPs, traffic.endPs(flow)) - Math.max(tree.fromPs, traffic.startPs[flow]);
    const weight = (tree.strength * overlapPs) / (tree.toPs - tree.fromPs);
    if (weight <= highest || (tree.lanes & traffic.laneBit(flow)) === 0) continue;
    highest = weight;
    likeliest = tree;
  }
  return likeliest;
}

function describeSpread({ results, wiring }: Traffic, { root, fromPs, depths }: PauseTree, longest: number): string {
  const hostLinks = [...depths.keys()].filter((port) => !wiring.isSwitch(wiring.nodeOf[port])).length;
  const hops = [...depths.values()].at(-1) as number;
  const links =
    hostLinks === depths.size
      ? counted(hostLinks, "host link")
      : `${counted(depths.size, "link")} ${hostLinks > 0 ? `(${formatCount(hostLinks)} from hosts)` : "between switches"}`;
  // A port's total is of the whole run, so it may hold the pauses of other trees.
  const firstPs = firstPausedPs(results, longest);
  const earlier = firstPs < fromPs ? `, first ${moment(results, firstPs)} for another queue` : "";
  const [what, state] = results.model.buffer.credits ? ["Credit stalls", "out of credit"] : ["PFC pauses", "paused"];
  const most = `over the run ${cableName(results, longest)} was ${state} for ${aboutTime(results.ports.pausedPs[longest])}${earlier}`;
  return `${what} began ${moment(results, fromPs)} behind the queue of ${cableName(results, root)} and spread ${counted(hops, "hop")} upstream to ${links}; ${most}.`;
}
