import { BALANCERS } from "../balancing/registry.js";
import { hashName } from "../engine/random.js";
import type { CongestionControlDefinition, NetworkSupport } from "../network/congestion-control.js";
import type { EcnThresholds, Transport } from "../network/transport.js";
import { SettingError, type SettingPath } from "../settings/errors.js";
import { resolveParameters, type Scale } from "../settings/parameters.js";
import { type Quantity, toPs } from "../settings/schema.js";
import { formatBytes, formatRate } from "../settings/units.js";
import { byRate } from "./buffer-plan.js";
import { type EcnSettings, framingOf, portBytes } from "./fabric-settings.js";
import type { Scenario } from "./scenario.js";

const MAX_HEADER_NUMBERS = 117;
const MAX_HEADER_BYTES = 2000;

export interface TransportContext {
  readonly scenario: Scenario;
  readonly congestionControls: readonly CongestionControlDefinition[];
  /** Of the fastest host and the longest path. */
  readonly scale: Scale;
  readonly longestPathSwitches: number;
  readonly ratesBps: ReadonlySet<number>;
}

export function planTransport(job: number, context: TransportContext): Transport {
  const { scenario, scale } = context;
  const { name: jobName, transport: own } = scenario.jobs[job];
  const settings = { ...scenario.transport, ...own };
  const congestion = named(context.congestionControls, settings.congestion.kind);
  const balancing = named(BALANCERS, settings.balancing.kind);
  const congestionPath = own?.congestion ? ["jobs", job, "transport", "congestion"] : ["transport", "congestion"];
  const support = supportOf(congestion, settings.congestion, context, congestionPath);
  const ecnPath = own?.ecn ? ["jobs", job, "transport", "ecn"] : ["fabric", "ecn"];
  const ecn = ecnByRate((own?.ecn ?? scenario.fabric.ecn) as Required<EcnSettings>, context.ratesBps, ecnPath);
  const framing = framingOf(scenario.fabric);
  const headerBytes = support.headerBytes ?? 0;
  const salt = hashName([scenario.seed, "balancing", jobName]);
  return {
    jobName,
    congestionName: congestion.name,
    framing: { ...framing, headerBytes: framing.headerBytes + headerBytes, ackBytes: framing.ackBytes + headerBytes },
    support,
    balancer: balancing.create(resolveParameters(balancing.params, settings.balancing, scale), salt),
    ackPriority: settings.ackPriority,
    pacing: settings.pacing,
    baseRttPs: settings.baseRtt === "path" ? undefined : toPs(settings.baseRtt),
    retries: settings.retries,
    nackIntervalPs: toPsOrNever(settings.nackInterval),
    ecnAt: (rateBps) => ecn.get(rateBps),
    timeoutPs: settings.timeout === "auto" ? undefined : toPsOrNever(settings.timeout),
    controlFor(path) {
      const values = resolveParameters(congestion.params, settings.congestion, path);
      return () => congestion.create(values, path);
    },
  };
}

function toPsOrNever(setting: Quantity): number {
  return setting === "never" ? Number.POSITIVE_INFINITY : toPs(setting);
}

function named<Definition extends { name: string }>(definitions: readonly Definition[], kind: string): Definition {
  return definitions.find(({ name }) => name === kind) as Definition;
}

/** Every field is present, so that the hot paths see one shape whatever the algorithm. */
function supportOf(
  congestion: CongestionControlDefinition,
  settings: Record<string, unknown>,
  { scale, longestPathSwitches }: TransportContext,
  path: SettingPath,
): NetworkSupport {
  let asked: NetworkSupport;
  try {
    asked = congestion.network?.(resolveParameters(congestion.params, settings, scale), { longestPathSwitches }) ?? {};
  } catch (error) {
    throw new SettingError(path, `${congestion.name}: ${(error as Error).message}.`);
  }
  const { headerBytes = 0, headerNumbers = 0, notificationIntervalPs, repace = false, onDeparture } = asked;
  const fits = (amount: number, most: number) => Number.isInteger(amount) && amount >= 0 && amount <= most;
  if (!fits(headerNumbers, MAX_HEADER_NUMBERS) || !fits(headerBytes, MAX_HEADER_BYTES)) {
    const problem = `${congestion.name} needs a header of ${headerNumbers} numbers and ${headerBytes} bytes on paths of ${longestPathSwitches} switches; the limits are ${MAX_HEADER_NUMBERS} and ${MAX_HEADER_BYTES}.`;
    throw new SettingError(path, problem);
  }
  return { headerBytes, headerNumbers, notificationIntervalPs, repace, onDeparture };
}

function ecnByRate(ecn: Required<EcnSettings>, ratesBps: ReadonlySet<number>, path: SettingPath) {
  const thresholds = new Map<number, EcnThresholds>();
  if (!ecn.enabled) return thresholds;
  const exceptions = byRate(ecn.byRate);
  for (const rateBps of ratesBps) {
    const { kmin, kmax, pmax } = exceptions.get(rateBps) ?? ecn;
    const kminBytes = portBytes(kmin, rateBps);
    const kmaxBytes = portBytes(kmax, rateBps);
    if (kminBytes > kmaxBytes) {
      const problem = `kmin (${kmin}) is above kmax (${kmax}): ${formatBytes(kminBytes)} and ${formatBytes(kmaxBytes)} at ${formatRate(rateBps)}. Set both, with kmin at most kmax.`;
      throw new SettingError(path, problem);
    }
    thresholds.set(rateBps, { kminBytes, kmaxBytes, pmax });
  }
  return thresholds;
}
