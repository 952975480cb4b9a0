/** Counts what a run will send and keep, without running it. The counts change no result. */
import { getOrCreate, groupBy } from "../base/collections/maps.js";
import type { GroupLayout } from "./collectives/group-layout.js";
import type { Collective } from "./collectives/kinds.js";
import { TRACKS } from "./collectives/steps.js";
import { type Job, listedFlowsOf, messagesOf } from "./job.js";
import type { NeighboursPlan, StoragePlan } from "./loops/loop-plan.js";
import { NOTICE_BYTES } from "./loops/storage.js";
import { Groups, type RankPlan } from "./ranks/rank-plan.js";
import { collectiveOf, isCollective, OpKind, peerOf } from "./ranks/schedule.js";

export const NOTHING = {
  ports: 0,
  /** Listed before the run. */
  flows: 0,
  ranks: 0,
  /** The rest arise only as the run goes on. Messages and packets are those of ranks and loops. */
  messages: 0,
  packets: 0,
  computes: 0,
  /** Counted once for each rank, and once for each group. */
  collectiveParts: 0,
  collectives: 0,
  loopOperations: 0,
  /** Those that are open at once, and the others that ranks open for one message. */
  connections: 0,
  briefConnections: 0,
};

export type Census = Readonly<typeof NOTHING>;

/** Refuses a run that cannot fit in memory. `job` is its largest. */
export type CheckRoom = (census: Census, job: number) => void;

export function sumOf(...parts: readonly Partial<Census>[]): Census {
  const sum = { ...NOTHING };
  for (const part of parts) for (const [key, count] of Object.entries(part)) sum[key as keyof Census] += count;
  return sum;
}

const packetsIn = (bytes: number, mtuBytes: number) => Math.max(1, Math.ceil(bytes / mtuBytes));

const known = new WeakMap<Job, Census>();

/** Of a job in the background, only its given iterations are counted. */
export function censusOf(job: Job, mtuBytes: number): Census {
  const { ranks, loop, exchange } = job;
  const flows = listedFlowsOf(job).count;
  const census =
    known.get(job) ??
    sumOf(
      { flows, messages: messagesOf(job) - job.flows.count },
      { connections: exchange?.plan ? flows / exchange.frames : openingFlows(job) },
      ranks ? ofRanks(ranks, mtuBytes) : {},
      loop && loop.kind !== "flows" ? ofLoop(loop, mtuBytes) : {},
    );
  known.set(job, census);
  return census;
}

/** Those that start together as the run does. The messages of an exchange follow each other. */
function openingFlows({ flows, exchange, startPs }: Job): number {
  return exchange || startPs > 0 ? 0 : flows.startPs.reduce((count, atPs) => count + Number(atPs === 0), 0);
}

function ofLoop(loop: NeighboursPlan | StoragePlan, mtuBytes: number): Partial<Census> {
  const { hosts, iterations, messages, bytes } = loop;
  if (loop.kind !== "storage") {
    return {
      packets: iterations * messages * packetsIn(loop.messageBytes, mtuBytes),
      loopOperations: iterations * hosts.length,
      connections: loop.neighbours.reduce((sum, own) => sum + new Set(own).size, 0),
    };
  }
  // Each piece of a request has a notice that goes the other way.
  const pieces = messages / 2;
  const pieceBytes = bytes / Math.max(1, pieces) - NOTICE_BYTES;
  const requests =
    "ranks" in loop.requests
      ? loop.requests.ranks.reduce((sum, rank) => sum + rank.requests.count, 0)
      : hosts.length * loop.requests.burst;
  return {
    packets: iterations * pieces * (packetsIn(pieceBytes, mtuBytes) + packetsIn(NOTICE_BYTES, mtuBytes)),
    loopOperations: iterations * requests,
    connections: 2 * Math.min(pieces, new Set(hosts).size * loop.stripes),
  };
}

/** One rank stands for all that share its work. It counts the connections of its widest collective, since others may reuse them. */
function ofRanks(plan: RankPlan, mtuBytes: number): Census {
  const { schedule, iterations, options, inNetwork } = plan;
  const groups = new Groups(plan);
  const shares = new Map<GroupLayout, Map<string, Share>>();
  const census = { ...NOTHING, ranks: schedule.works.length };
  for (const [work, ranks] of groupBy(schedule.works.keys(), (rank) => schedule.works[rank])) {
    const times = ranks.length * iterations;
    const peers = new Set<number>();
    let [lasting, brief] = [0, 0];
    for (let row = 0; row < work.count; row++) {
      const [kind, bytes] = [work.kind[row], work.amount[row]];
      if (kind === OpKind.Compute) census.computes += times;
      else if (isCollective(kind)) {
        const { group, layout } = groups.of(work.unit[row], ranks[0]);
        census.collectiveParts += times;
        census.collectives += times / group.ranks.length;
        if (inNetwork && layout.sumsInNetwork(collectiveOf(kind))) {
          census.packets += times * packetsIn(bytes, inNetwork.fragmentBytes);
          continue;
        }
        const call = { kind: collectiveOf(kind), bytes, root: work.peer[row], ranks: group.ranks.length };
        const share = getOrCreate(
          getOrCreate(shares, layout, () => new Map<string, Share>()),
          `${kind} ${bytes} ${call.root}`,
          () => meanShare(layout, call, options.queuePairs, mtuBytes),
        );
        census.packets += times * share.packets;
        const isLast = iterations === 1 && row === work.count - 1;
        lasting = Math.max(lasting, isLast ? share.openAtLast : share.connections);
        if (isLast) brief = share.connections;
      } else if (kind !== OpKind.Receive && peerOf(work, row, ranks[0]) !== ranks[0]) {
        census.packets += times * packetsIn(bytes, mtuBytes);
        peers.add(work.peer[row]);
      }
    }
    lasting = Math.max(lasting, peers.size);
    census.connections += ranks.length * lasting;
    census.briefConnections += ranks.length * Math.max(0, brief - lasting);
  }
  return census;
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
