import { hashName } from "../../engine/random.js";
import type { BalancerDefinition, BalancerSupport } from "../../network/algorithms/balancer.js";
import type {
  CongestionControlDefinition,
  FabricFacts,
  NetworkSupport,
} from "../../network/algorithms/congestion-control.js";
import { BY_DESTINATION } from "../../network/router.js";
import type { EcnThresholds, Transport } from "../../network/transport.js";
import { SettingError, type SettingPath } from "../../settings/errors.js";
import { type Parameters, resolveParameters, type Scale, type Values } from "../../settings/parameters.js";
import { toBytes, toPs, toPsOrNever } from "../../settings/schema.js";
import { formatBytes, formatRate } from "../../settings/units.js";
import { type Algorithms, named } from "../algorithms.js";
import { type Scenario, transportOf } from "../scenario.js";
import { type EcnSettings, framingOf, portBytes, usesCredits } from "../schema/fabric-settings.js";
import type { AlgorithmSettings, TransportSettings } from "../schema/transport-settings.js";
import { slottedScheduleOf } from "../traffic/exchange-planner.js";
import { byRate } from "./buffer-plan.js";

const MOST = { headerNumbers: 112, headerBytes: 2000, notificationBytes: 2000, sourceRoutes: 65_536 };

export interface TransportContext {
  readonly scenario: Scenario;
  readonly algorithms: Algorithms;
  /** Of the fastest host and the longest path. */
  readonly scale: Scale;
  readonly longestPathSwitches: number;
  readonly ratesBps: ReadonlySet<number>;
}

/** Jobs with one congestion control and equal parameters share its support, and so its state in switches. */
export function planTransports(context: TransportContext): Transport[] {
  const supports = new Map<string, Support>();
  return context.scenario.jobs.map((_, job) => planTransport(job, context, supports));
}

type Support = ReturnType<typeof networkSupport>;

function planTransport(job: number, context: TransportContext, supports: Map<string, Support>): Transport {
  const { scenario, scale, algorithms } = context;
  const { fabric, seed } = scenario;
  const { name: jobName, transport: own, workload } = scenario.jobs[job];
  const settings = transportOf(scenario, job);
  const pathOf = (key: keyof TransportSettings) => [
    ...(own?.[key] === undefined ? [] : ["jobs", job]),
    "transport",
    key,
  ];
  const control = named(algorithms.congestion, settings.congestion.kind) as CongestionControlDefinition;
  const balancer = named(algorithms.balancing, settings.balancing.kind) as BalancerDefinition;
  const key = JSON.stringify([control.name, resolveParameters(control.params, settings.congestion, scale)]);
  const support =
    supports.get(key) ?? networkSupport(askOf(control, settings.congestion, context, pathOf("congestion")));
  supports.set(key, support);
  const balancing = balancerSupport(askOf(balancer, settings.balancing, context, pathOf("balancing")));
  const multiPath = Boolean(balancer.create ?? balancing.atSwitch);
  const ackEveryBytes = toBytes(settings.ackEvery);

  const needsSelective = [
    (multiPath || balancing.sourceRoutes || balancing.queueDelays) && `the balancer ${balancer.name}`,
    support.queueDelays && `the congestion control ${control.name}`,
    fabric.kind === "ultra-ethernet" && fabric.trimming && "trimming",
    slottedScheduleOf(workload) && "a planned exchange",
    ackEveryBytes > 0 && !usesCredits(fabric) && `ackEvery: ${settings.ackEvery}`,
  ].find(Boolean);
  if (needsSelective && settings.recovery === "go-back-n") {
    throw new SettingError(
      pathOf("recovery"),
      `go-back-n cannot work with ${needsSelective}. Expected selective or auto.`,
    );
  }
  const selective = Boolean(needsSelective) || settings.recovery === "selective";

  const ecnPath = own?.ecn ? ["jobs", job, "transport", "ecn"] : ["fabric", "ecn"];
  const ecn = ecnByRate((own?.ecn ?? fabric.ecn) as Required<EcnSettings>, context, ecnPath);
  const framing = framingOf(fabric);
  const headerBytes = support.headerBytes + balancing.headerBytes;
  const baseRttPs = settings.baseRtt === "longest" ? scale.baseRttPs : toPs(settings.baseRtt);
  return {
    jobName,
    names: { congestion: control.name, balancing: balancer.name },
    framing: {
      ...framing,
      headerBytes: framing.headerBytes + headerBytes,
      ackBytes: framing.ackBytes + headerBytes + (selective ? toBytes(fabric.framing.selectiveAck) : 0),
      cnpBytes: support.notificationBytes || framing.cnpBytes,
      ackPerPacket: ackEveryBytes === 0,
      // An exchange prepares its messages ahead of their turns.
      host: workload.kind === "many-to-many" || slottedScheduleOf(workload) ? undefined : framing.host,
    },
    support,
    balancing,
    multiPath,
    mostPaths: multiPath
      ? balancing.sourceRoutes || Number(settings.balancing.entropies) || Number.POSITIVE_INFINITY
      : 1,
    hashSalt: saltOf(balancing, hashName([seed, "balancing", jobName])),
    randomSalt: hashName([seed, "paths", jobName]),
    selective,
    ackEveryBytes,
    // No packet of a lane may leave without credit.
    ackPriority: usesCredits(fabric) && settings.ackPriority === "nic" ? "data" : settings.ackPriority,
    pacing: settings.pacing,
    baseRttPs: settings.baseRtt === "path" ? undefined : baseRttPs,
    retryLimits: { giveUpPs: toPs(settings.giveUp), retries: settings.retries ?? Number.POSITIVE_INFINITY },
    nackIntervalPs: toPsOrNever(settings.nackInterval),
    ecnAt: (rateBps) => ecn.get(rateBps),
    timeoutPs: settings.timeout === "auto" ? undefined : toPsOrNever(settings.timeout),
    controlFor(path) {
      const values = resolveParameters(control.params, settings.congestion, path);
      return () => control.create(values, path);
    },
    balancerFor(path) {
      const values = resolveParameters(balancer.params, settings.balancing, path);
      return balancer.create?.bind(balancer, values);
    },
  };
}

function saltOf({ byDestination, unsalted }: BalancerSupport, hash: number): number {
  if (byDestination) return BY_DESTINATION;
  return unsalted || hash === BY_DESTINATION ? 0 : hash;
}

/** What an algorithm needs from the network. */
function askOf<Asked extends object>(
  algorithm: { name: string; params: Parameters; network?(params: Values<Parameters>, fabric: FabricFacts): Asked },
  settings: AlgorithmSettings,
  { scenario: { fabric }, scale, longestPathSwitches }: TransportContext,
  path: SettingPath,
): Partial<Asked> {
  const queueBytes = (rateBps: number) =>
    "queue" in fabric ? portBytes(fabric.queue, rateBps, { bdp: scale.baseRttPs }) : Number.POSITIVE_INFINITY;
  const facts = { longestPathSwitches, mtuBytes: toBytes(fabric.mtu), queueBytes };
  let asked: Partial<Asked>;
  try {
    asked = algorithm.network?.(resolveParameters(algorithm.params, settings, scale), facts) ?? {};
  } catch (error) {
    throw new SettingError(path, `${algorithm.name}: ${(error as Error).message}.`);
  }
  for (const [key, most] of Object.entries(MOST)) {
    const amount = (asked as Record<string, number>)[key] ?? 0;
    if (Number.isInteger(amount) && amount >= 0 && amount <= most) continue;
    const problem = `${algorithm.name} asks for ${key}: ${amount} on paths of ${longestPathSwitches} switches. Expected a whole number from 0 to ${most}.`;
    throw new SettingError(path, problem);
  }
  return asked;
}

// These two give every field, so that the hot paths see one shape whatever the algorithm.
function networkSupport(asked: NetworkSupport) {
  const {
    headerBytes = 0,
    headerNumbers = 0,
    notificationIntervalPs,
    repace = false,
    queueDelays = false,
    notificationBytes = 0,
    onDeparture,
    createPort,
  } = asked;
  return {
    headerBytes,
    headerNumbers,
    notificationIntervalPs,
    notificationBytes,
    repace,
    queueDelays,
    onDeparture,
    createPort,
  };
}

function balancerSupport(asked: BalancerSupport) {
  const {
    headerBytes = 0,
    sourceRoutes = 0,
    queueDelays = false,
    unsalted = false,
    byDestination = false,
    atSwitch,
  } = asked;
  return { headerBytes, sourceRoutes, queueDelays, unsalted, byDestination, atSwitch };
}

function ecnByRate(ecn: Required<EcnSettings>, { ratesBps, scale }: TransportContext, path: SettingPath) {
  const thresholds = new Map<number, EcnThresholds>();
  if (!ecn.enabled) return thresholds;
  const exceptions = byRate(ecn.byRate);
  for (const rateBps of ratesBps) {
    const { kmin, kmax, pmax } = exceptions.get(rateBps) ?? ecn;
    const kminBytes = portBytes(kmin, rateBps, { bdp: scale.baseRttPs });
    const kmaxBytes = portBytes(kmax, rateBps, { bdp: scale.baseRttPs });
    if (kminBytes > kmaxBytes) {
      const problem = `kmin (${kmin}) is above kmax (${kmax}): ${formatBytes(kminBytes)} and ${formatBytes(kmaxBytes)} at ${formatRate(rateBps)}. Set both, with kmin at most kmax.`;
      throw new SettingError(path, problem);
    }
    thresholds.set(rateBps, { kminBytes, kmaxBytes, pmax });
  }
  return thresholds;
}
