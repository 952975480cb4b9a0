import type { ReductionGroup } from "../../aggregation/build.js";
import type { Tenant } from "../../aggregation/setup.js";
import type { Job } from "../job.js";
import { Groups, type RankTraffic, ranksOf } from "./rank-traffic.js";
import { collectiveOf, isCollective, OpKind, type Work } from "./schedule.js";

/** Those of a job's groups whose all-reduces the network sums. */
export function reductionGroupsOf(own: Job, job: number): ReductionGroup[] {
  const traffic = ranksOf(own);
  if (!traffic?.inNetwork) return [];
  const common = { job, lane: own.lane, startPs: own.startPs, ...traffic.inNetwork };
  const layouts = new Groups(traffic);
  return traffic.schedule.communicators.flatMap((groups, communicator) =>
    groups.flatMap(({ ranks }, group) => {
      const load = loadOf(traffic.schedule.works[ranks[0]], communicator);
      if (load.count === 0 || !layouts.of(communicator, ranks[0]).layout.sumsInNetwork("all-reduce")) return [];
      const hosts = ranks.map((rank) => traffic.hosts[rank]);
      return { ...common, communicator, group, hosts, load, lags: lagsOf(traffic, ranks, load.computePs) };
    }),
  );
}

/** How far each of a group's ranks is ahead of the latest and of the slowest. */
function lagsOf(
  { delaysPs, computeFactors }: RankTraffic,
  ranks: readonly number[],
  computePs: number,
): Tenant["lags"] {
  const [latestPs, slowest] = [delaysPs, computeFactors].map((own) =>
    ranks.reduce((most, rank) => Math.max(most, own[rank]), 0),
  );
  return ranks.map((rank) => ({
    startPs: latestPs - delaysPs[rank],
    computePs: Math.ceil(computePs * (slowest - computeFactors[rank])),
  }));
}

/** One iteration's all-reduces on a communicator, and all its compute. */
function loadOf({ kind, amount, unit }: Work, communicator: number) {
  const load = { count: 0, bytes: 0, mostBytes: 0, computePs: 0 };
  kind.forEach((own, row) => {
    if (own === OpKind.Compute) load.computePs += amount[row];
    if (!isCollective(own) || unit[row] !== communicator || collectiveOf(own) !== "all-reduce") return;
    load.count++;
    load.bytes += amount[row];
    load.mostBytes = Math.max(load.mostBytes, amount[row]);
  });
  return load;
}
