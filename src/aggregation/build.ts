import { append } from "../base/collections/maps.js";
import { quote, SettingError } from "../base/settings/errors.js";
import { LIMITS } from "../base/settings/limits.js";
import { toBytes, toPs } from "../base/settings/schema.js";
import { BIT_PS, formatCount } from "../base/settings/units.js";
import type { Framing } from "../fabric/framing.js";
import { idealTimePs } from "../fabric/ideal.js";
import type { PathFinder } from "../routing/paths.js";
import { type Routes, unreachable } from "../routing/routes.js";
import type { Experiment } from "../simulation/experiment.js";
import { transportOf } from "../simulation/scenario.js";
import { NONE, type Wiring } from "../topology/wiring.js";
import { flowPathOf } from "../transport/flow-path.js";
import type { Transport } from "../transport/transport.js";
import { Groups, type RankPlan } from "../workloads/ranks/rank-plan.js";
import { collectiveOf, isCollective, OpKind, type Work } from "../workloads/ranks/schedule.js";
import { schemeOf } from "./schemes.js";
import type { AggregationSettings } from "./settings.js";
import { type AggregationPlan, ATP_FRAGMENT_BYTES, type Tenant } from "./setup.js";

/** A region holds this many of ATP's fragments, or a round trip and a quarter if that is more. */
const REGION = { fragments: 512, rtts: 1.25 };
/** Unless the user sets a region, a selective scheme needs this many slots. */
const LEAST_SLOTS = 16;

/** How fragments and their results cross the wire. */
export function fragmentFraming(framing: Framing, fragmentBytes: number, headerBytes: number): Framing {
  return {
    ...framing,
    mtuBytes: fragmentBytes,
    headerBytes,
    minPayloadBytes: 0,
    ackBytes: headerBytes,
    ackPerPacket: false,
    host: undefined,
  };
}

interface Context {
  readonly routes: Routes;
  readonly paths: PathFinder;
  readonly transports: readonly Transport[];
  readonly framing: Framing;
  readonly isLossless: boolean;
}

/** Undefined where no job sums in the network. */
export function planAggregation({ scenario, jobs }: Experiment, context: Context): AggregationPlan | undefined {
  const settings = scenario.aggregation;
  if (!settings) return undefined;
  const headerBytes = toBytes(settings.header);
  const wanted = jobs.flatMap(({ ranks, lane, startPs }, job) => {
    if (!ranks?.inNetwork) return [];
    const isMarked = Boolean((transportOf(scenario, job).ecn ?? scenario.fabric.ecn).enabled);
    const tenants = tenantsOf(ranks, job, headerBytes, context);
    return tenants.map((tenant) => ({ ...tenant, ...fixedLimitsOf(tenant, context), lane, startPs, isMarked }));
  });
  if (wanted.length === 0) return undefined;
  const sharers = new Map<number, number>();
  for (const { switches } of wanted)
    for (const node of switches.keys()) sharers.set(node, (sharers.get(node) ?? 0) + 1);
  const tenants = wanted.map((tenant): Tenant => {
    const regionSlots = regionOf(tenant, settings, sharers, context.routes.wiring);
    return { ...tenant, regionSlots, benefit: tenant.benefit / regionSlots };
  });
  if (sharers.size * settings.slots > LIMITS.allAggregatorSlots) {
    const problem = `${settings.slots} is too many for ${sharers.size} switches. The limit for all together is ${formatCount(LIMITS.allAggregatorSlots)}.`;
    throw new SettingError(["aggregation", "slots"], problem);
  }
  const scheme = schemeOf(settings);
  return {
    scheme,
    tenants,
    slots: settings.slots,
    switches: [...sharers.keys()].sort((a, b) => a - b),
    headerBytes,
    resendPs: toPs(settings.resend),
    resendAwaitsLoss: context.isLossless && scheme.mapping !== "hashed",
    ranks: jobs.map(({ ranks }) => ranks?.hosts.length ?? 0),
  };
}

/** The scheme takes the place of a congestion control, but the fixed rate and window of `none` hold. */
function fixedLimitsOf(
  { job, server, workers, fragmentBytes }: Pick<Tenant, "job" | "server" | "workers" | "fragmentBytes">,
  { transports, paths }: Context,
) {
  const transport = transports[job];
  const limits = { limitBps: Number.POSITIVE_INFINITY, mostOpen: Number.POSITIVE_INFINITY };
  if (transport.names.congestion !== "none") return limits;
  // No sum ends before its slowest worker's part, so the lowest limits stand for all.
  for (const worker of workers) {
    const path = flowPathOf(transport, paths.between(worker, server), paths.between(server, worker), false);
    const { rateBps, windowBytes } = transport.controlFor(path)();
    if (transport.pacing && rateBps < path.lineRateBps) limits.limitBps = Math.min(limits.limitBps, rateBps);
    limits.mostOpen = Math.min(limits.mostOpen, Math.ceil(windowBytes / fragmentBytes));
  }
  return limits;
}

function regionOf(
  tenant: Tenant,
  { kind, slots, region }: AggregationSettings,
  sharers: Map<number, number>,
  wiring: Wiring,
): number {
  const wanted = region ?? tenant.regionSlots;
  const refuse = (reason: string) =>
    new SettingError(["aggregation", "slots"], `${slots} is too small for ${quote(kind)}: ${reason}.`);
  if (kind === "none" || kind === "atp" || kind === "a2tp") return wanted;
  if (kind !== "static") {
    if (slots >= (region ?? Math.min(wanted, LEAST_SLOTS))) return Math.min(wanted, slots);
    throw refuse(
      `no job could be given a region, which needs ${region ?? `at least ${LEAST_SLOTS}`} slots. Give more slots, or a smaller region`,
    );
  }
  return [...tenant.switches.keys()].reduce((least, node) => {
    const count = sharers.get(node) as number;
    if (count > slots)
      throw refuse(`each of the ${count} jobs at ${wiring.topology.nodes[node].name} needs a slot of its own`);
    return Math.min(least, Math.floor(slots / count));
  }, wanted);
}

/** A tenant for each of a job's groups that sums in the network. Its region and benefit are not yet those of the scheme. */
function tenantsOf(plan: RankPlan, job: number, headerBytes: number, { routes, paths, framing }: Context) {
  const { server: own, fragmentBytes } = plan.inNetwork as NonNullable<RankPlan["inNetwork"]>;
  const { wiring } = routes;
  const path = ["jobs", job, "workload"];
  const layouts = new Groups(plan);
  const wire = { ...fragmentFraming(framing, fragmentBytes, headerBytes), ackBytes: fragmentBytes + headerBytes };
  return plan.schedule.communicators.flatMap((groups, communicator) =>
    groups.flatMap(({ ranks }, group) => {
      const load = loadOf(plan.schedule.works[ranks[0]], communicator);
      if (load.count === 0 || !layouts.of(communicator, ranks[0]).layout.sumsInNetwork("all-reduce")) return [];
      const hosts = ranks.map((rank) => plan.hosts[rank]);
      const [server, workers] = own === undefined ? [hosts[0], hosts.slice(1)] : [own, hosts];
      if (hosts.length > LIMITS.tenantWorkers) {
        throw new SettingError(
          path,
          `sums over ${formatCount(hosts.length)} workers; the limit is ${formatCount(LIMITS.tenantWorkers)}.`,
        );
      }
      if (load.mostBytes > LIMITS.bufferFragments * fragmentBytes) {
        throw new SettingError(
          path,
          `has a buffer of more than the limit of ${formatCount(LIMITS.bufferFragments)} fragments. Use larger fragments.`,
        );
      }
      let baseRttPs = 0;
      for (const worker of workers) {
        if (!routes.connects(worker, server)) throw new SettingError(path, unreachable(routes, worker, server));
        baseRttPs = Math.max(
          baseRttPs,
          idealTimePs(fragmentBytes, paths.between(worker, server), paths.between(server, worker), wire),
        );
      }
      const rateBps = wiring.rateBps[wiring.networkPortsOf(server)[0] ?? wiring.firstPort[server]];
      const inFlight = (baseRttPs * rateBps) / (BIT_PS * wire.ackBytes);
      const regionSlots = Math.min(
        65_536,
        Math.ceil(Math.max((REGION.fragments * ATP_FRAGMENT_BYTES) / fragmentBytes, REGION.rtts * inFlight)),
      );
      const sendingPs = (load.bytes * BIT_PS) / rateBps;
      const benefit = ((workers.length - 1) * sendingPs) / Math.max(1, sendingPs + load.computePs);
      const lags = lagsOf(plan, ranks, load.computePs).slice(hosts.length - workers.length);
      const switches = switchesOf(wiring, server, workers);
      return [
        {
          job,
          communicator,
          group,
          server,
          workers,
          serverTakesPart: own === undefined,
          fragmentBytes,
          regionSlots,
          benefit,
          baseRttPs,
          lags,
          switches,
        },
      ];
    }),
  );
}

/** How far each of a group's ranks is ahead of the latest and of the slowest. */
function lagsOf({ delaysPs, computeFactors }: RankPlan, ranks: ArrayLike<number>, computePs: number): Tenant["lags"] {
  const [latestPs, slowest] = [delaysPs, computeFactors].map((own) =>
    Math.max(...Array.from(ranks, (rank) => own[rank])),
  );
  return Array.from(ranks, (rank) => ({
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

/** The workers' leaves and the server's, where at least two workers must pass. A host with several cables has no leaf. */
function switchesOf(wiring: Wiring, server: number, workers: readonly number[]): Map<number, number[]> {
  const leafOf = (host: number) =>
    wiring.onlyNicOf[host] === NONE ? NONE : wiring.neighbourOf(wiring.onlyNicOf[host]);
  const behind = new Map<number, number[]>();
  workers.forEach((worker, place) => {
    if (wiring.shareServer(worker, server)) return;
    for (const leaf of new Set([leafOf(worker), leafOf(server)])) {
      if (leaf !== NONE && wiring.isSwitch(leaf)) append(behind, leaf, place);
    }
  });
  return new Map([...behind].filter(([, places]) => places.length > 1));
}
