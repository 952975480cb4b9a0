import { getOrCreate, groupBy } from "../../base/collections/maps.js";
import type { Routes } from "../../routing/routes.js";
import { NONE, type Wiring } from "../../topology/wiring.js";
import type { GroupLayout } from "../collectives/group-layout.js";
import type { Collective } from "../collectives/kinds.js";
import { TRACKS } from "../collectives/steps.js";
import { NOTHING, packetsIn, type RunCounts } from "../counts.js";
import type { TrafficModel } from "../traffic-model.js";
import type { RankLog } from "./rank-log.js";
import { flowsOfRanks, RankProgram } from "./rank-program.js";
import { Groups, type RankTraffic } from "./rank-traffic.js";
import { collectiveOf, isCollective, OpKind, peerOf } from "./schedule.js";

export const RANKS: TrafficModel<RankTraffic, (RankLog | undefined)[]> = {
  kind: "ranks",
  isListed: false,
  createProgram: (job, messaging, repeats) => new RankProgram(job, messaging, repeats),
  merge(job, parts, iterations) {
    const traffic = job.background ? { ...job.traffic, iterations } : job.traffic;
    const logs = traffic.hosts.map((_, rank) => parts.flatMap((part) => part[rank] ?? [])[0]);
    const { flows, ...sent } = flowsOfRanks(traffic, logs, job.startPs);
    return { job: { ...job, traffic, flows }, logs, ...sent };
  },
  counts: ({ traffic }, mtuBytes) => ofRanks(traffic, mtuBytes),
  findUnreachable: findSplitGroup,
  activeHosts: ({ nicHosts, inNetwork }) => nicHosts.concat(inNetwork?.server ?? []),
  usesSignals: ({ traffic }) => Boolean(traffic.schedule.handshakes?.length),
};

const knownParts = new WeakMap<Wiring, Int32Array>();

/** By node: the lowest node that cables join it to. */
function partsOf(wiring: Wiring): Int32Array {
  const partOf = new Int32Array(wiring.topology.nodes.length).fill(NONE);
  for (const first of partOf.keys()) {
    if (partOf[first] !== NONE) continue;
    partOf[first] = first;
    const reached = [first];
    for (const node of reached) {
      for (let port = wiring.firstPort[node]; port < wiring.firstPort[node + 1]; port++) {
        if (partOf[wiring.neighbourOf(port)] !== NONE) continue;
        partOf[wiring.neighbourOf(port)] = first;
        reached.push(wiring.neighbourOf(port));
      }
    }
  }
  return partOf;
}

/** Finds a group that lies in several parts of the fabric. Other missing paths show when a message needs one. */
function findSplitGroup({ schedule, hosts }: RankTraffic, { wiring }: Routes): [number, number] | undefined {
  const partOf = knownParts.get(wiring) ?? partsOf(wiring);
  knownParts.set(wiring, partOf);
  const used = new Set(
    [...new Set(schedule.works)].flatMap(({ unit, kind }) => [...unit.filter((_, row) => isCollective(kind[row]))]),
  );
  for (const { ranks } of [...used].flatMap((communicator) => schedule.communicators[communicator])) {
    const lost = ranks.find((rank) => partOf[hosts[rank]] !== partOf[hosts[ranks[0]]]);
    if (lost !== undefined) return [hosts[ranks[0]], hosts[lost]];
  }
  return undefined;
}

/** One rank stands for all that share its work. It counts the connections of its widest collective, since others may reuse them. */
function ofRanks(traffic: RankTraffic, mtuBytes: number): RunCounts {
  const { schedule, iterations, options, inNetwork } = traffic;
  const groups = new Groups(traffic);
  const shares = new Map<GroupLayout, Map<string, Share>>();
  const counts = { ...NOTHING, ranks: schedule.works.length };
  for (const [work, ranks] of groupBy(schedule.works.keys(), (rank) => schedule.works[rank])) {
    const times = ranks.length * iterations;
    const peers = new Set<number>();
    let [lasting, brief] = [0, 0];
    for (let row = 0; row < work.count; row++) {
      const [kind, bytes] = [work.kind[row], work.amount[row]];
      if (kind === OpKind.Compute) counts.computes += times;
      else if (isCollective(kind)) {
        const { group, layout } = groups.of(work.unit[row], ranks[0]);
        counts.collectiveParts += times;
        counts.collectives += times / group.ranks.length;
        if (inNetwork && layout.sumsInNetwork(collectiveOf(kind))) {
          counts.packets += times * packetsIn(bytes, inNetwork.fragmentBytes);
          continue;
        }
        const call = { kind: collectiveOf(kind), bytes, root: work.peer[row], ranks: group.ranks.length };
        const share = getOrCreate(
          getOrCreate(shares, layout, () => new Map<string, Share>()),
          `${kind} ${bytes} ${call.root}`,
          () => meanShare(layout, call, options.queuePairs, mtuBytes),
        );
        counts.packets += times * share.packets;
        const isLast = iterations === 1 && row === work.count - 1;
        lasting = Math.max(lasting, isLast ? share.openAtLast : share.connections);
        if (isLast) brief = share.connections;
      } else if (kind !== OpKind.Receive && peerOf(work, row, ranks[0]) !== ranks[0]) {
        counts.packets += times * packetsIn(bytes, mtuBytes);
        peers.add(work.peer[row]);
      }
    }
    lasting = Math.max(lasting, peers.size);
    counts.connections += ranks.length * lasting;
    counts.briefConnections += ranks.length * Math.max(0, brief - lasting);
  }
  return counts;
}

/** What one rank of a group sends in a collective, on average. */
interface Share {
  packets: number;
  connections: number;
  /** Those that are open at once, if it is the rank's last work. */
  openAtLast: number;
}

function meanShare(
  layout: GroupLayout,
  { kind, bytes, root, ranks }: { kind: Collective; bytes: number; root: number; ranks: number },
  queuePairs: number,
  mtuBytes: number,
): Share {
  const positions = layout.isEven(kind) ? 1 : ranks;
  const share = { packets: 0, connections: 0, openAtLast: 0 };
  for (let position = 0; position < positions; position++) {
    for (const { steps, oncePerPeer, blocking, window = 0 } of layout.expand(kind, bytes, position, root)) {
      const peers = new Set<number>();
      for (let next = steps.next(); !next.done; next = steps.next()) {
        const { action, peer, track, from, to } = next.value;
        if (action !== "send") continue;
        share.packets += queuePairs * packetsIn((to - from) / queuePairs, mtuBytes);
        peers.add(peer * TRACKS + track);
      }
      share.connections += queuePairs * peers.size;
      share.openAtLast += queuePairs * (oncePerPeer ? Math.min(peers.size, blocking ? 0 : window) : peers.size);
    }
  }
  const { packets, connections, openAtLast } = share;
  return { packets: packets / positions, connections: connections / positions, openAtLast: openAtLast / positions };
}
