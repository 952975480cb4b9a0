import { hashName } from "../base/random.js";
import { SettingError, type SettingPath } from "../base/settings/errors.js";
import { type Parameters, resolveParameters, type Scale, type Values } from "../base/settings/parameters.js";
import { toBytes, toPs, toPsOrNever } from "../base/settings/schema.js";
import { BIT_PS } from "../base/settings/units.js";
import { dataWireBytes } from "../fabric/framing.js";
import { networkRatesBps } from "../fabric/scale.js";
import { type EcnSettings, FABRIC_DEFAULTS, framingOf, usesCredits } from "../fabric/settings.js";
import { type QueueDepth, queueDepthOf } from "../packet/buffers/queue-depth.js";
import { BY_DESTINATION } from "../routing/router.js";
import { type Algorithms, named } from "../simulation/algorithms.js";
import { type Scenario, transportOf, transportPath } from "../simulation/scenario.js";
import type { Wiring } from "../topology/wiring.js";
import { slottedScheduleOf } from "../workloads/exchange/prepare.js";
import type { BalancerDefinition, BalancerSupport } from "./balancer.js";
import { checkTransports } from "./checks.js";
import type { CongestionControlDefinition, FabricFacts, NetworkSupport } from "./congestion-control.js";
import { planEcn } from "./ecn-thresholds.js";
import type { AlgorithmSettings, TransportSettings } from "./settings.js";
import type { Transport } from "./transport.js";

const MOST = { headerNumbers: 112, headerBytes: 2000, notificationBytes: 2000, sourceRoutes: 65_536 };

export interface TransportContext {
  readonly scenario: Scenario;
  readonly algorithms: Algorithms;
  /** Of the fastest host and the longest path. */
  readonly scale: Scale;
  readonly longestPathSwitches: number;
  readonly ratesBps: ReadonlySet<number>;
  readonly wiring: Wiring;
  readonly lanes: readonly number[];
}

interface Context extends TransportContext {
  readonly depth: QueueDepth;
  /** The least time that any port takes to send a full queue. */
  readonly queuePs: number;
}

/** Jobs with one congestion control and equal parameters share its support, and so its state in switches. */
export function planTransports(given: TransportContext): Transport[] {
  const { scenario, scale, wiring, lanes, ratesBps } = given;
  const framing = framingOf(scenario.fabric);
  const frameBytes = dataWireBytes(framing.mtuBytes, framing);
  const depth = queueDepthOf(scenario.fabric, { wiring, lanes, frameBytes, ratesBps, longestRttPs: scale.baseRttPs });
  // The rates that faults bring must change nothing before their time.
  const queuePs = [...networkRatesBps(wiring, [])].reduce(
    (least, rateBps) => Math.min(least, (depth.bytesAt(rateBps) * BIT_PS) / rateBps),
    Number.POSITIVE_INFINITY,
  );
  const context = { ...given, depth, queuePs };
  const supports = new Map<string, Support>();
  const transports = scenario.jobs.map((_, job) => planTransport(job, context, supports));
  checkTransports(scenario, transports, scale);
  return transports;
}

type Support = ReturnType<typeof networkSupport>;

function planTransport(job: number, context: Context, supports: Map<string, Support>): Transport {
  const { scenario, scale, algorithms, depth, ratesBps, queuePs } = context;
  const { fabric, seed } = scenario;
  const { name: jobName, transport: own, workload } = scenario.jobs[job];
  const settings = transportOf(scenario, job);
  const pathOf = (key: keyof TransportSettings) => transportPath(scenario, job, key);
  const control = named(algorithms.congestion, settings.congestion.kind) as CongestionControlDefinition;
  const balancer = named(algorithms.balancing, settings.balancing.kind) as BalancerDefinition;
  const key = JSON.stringify([control.name, resolveParameters(control.params, settings.congestion, scale, queuePs)]);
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
  const ecn = planEcn(
    (own?.ecn ?? fabric.ecn) as Required<EcnSettings>,
    control.ecn ?? FABRIC_DEFAULTS[fabric.kind].ecn,
    { fabric, depth, ratesBps, longestRttPs: scale.baseRttPs },
    ecnPath,
  );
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
    retryLimits: { giveUpPs: toPs(settings.giveUp), retries: settings.retries },
    nackIntervalPs: toPsOrNever(settings.nackInterval),
    ecnAt: (rateBps) => ecn.get(rateBps),
    timeoutPs: settings.timeout === "auto" ? undefined : toPsOrNever(settings.timeout),
    controlFor(path) {
      const values = resolveParameters(control.params, settings.congestion, path, queuePs);
      const known = Number.isFinite(queuePs) ? { ...path, queuePs } : path;
      return () => control.create(values, known);
    },
    balancerFor(path) {
      const values = resolveParameters(balancer.params, settings.balancing, path, queuePs);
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
  { scenario: { fabric }, scale, longestPathSwitches, depth, queuePs }: Context,
  path: SettingPath,
): Partial<Asked> {
  const facts = {
    longestPathSwitches,
    mtuBytes: toBytes(fabric.mtu),
    queueBytes: depth.bytesAt,
    longestRttPs: scale.baseRttPs,
    longestQueuePs: depth.longestPs,
  };
  let asked: Partial<Asked>;
  try {
    asked = algorithm.network?.(resolveParameters(algorithm.params, settings, scale, queuePs), facts) ?? {};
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
