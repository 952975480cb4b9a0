import { RandomStream } from "../../base/random.js";
import { quote, SettingError, type SettingPath, type Warn } from "../../base/settings/errors.js";
import { LIMITS } from "../../base/settings/limits.js";
import { toBytes, toPs } from "../../base/settings/schema.js";
import { formatCount } from "../../base/settings/units.js";
import { framingOf } from "../../fabric/settings.js";
import { routesOf } from "../../routing/healthy-routes.js";
import { unreachable } from "../../routing/routes.js";
import type { Scenario } from "../../simulation/scenario.js";
import { resolveFaults } from "../../topology/faults/resolve.js";
import { shareBytes } from "../even-split.js";
import type { FlowList } from "../flow-list.js";
import type { WorkloadSettings } from "../job-settings.js";
import { type Allotment, checkFlowCount, type Planner, rankHosts } from "../workload.js";
import { type ExchangeJob, exchangeFlows, type SizeMatrix } from "./exchange.js";
import { planAroundFaults } from "./plan-around-faults.js";
import { type Exchange, SLOTTED_SCHEDULES, type SlottedSchedule } from "./planner/exchange.js";
import { EXCHANGE_DEFAULTS, onePacket } from "./settings.js";
import { drainPsOf } from "./slot-timing.js";

export type ExchangeWorkload = Extract<WorkloadSettings, { kind: "many-to-many" | "all-to-all" }>;

export interface ExchangeInputs {
  readMatrix(path: string, shape: { rows?: number; columns?: number }): SizeMatrix;
  warn: Warn;
}

/** The schedule of a workload that follows a plan of slots. */
export function slottedScheduleOf(workload: WorkloadSettings): SlottedSchedule | undefined {
  const name =
    workload.kind === "many-to-many" ? workload.schedule : workload.kind === "all-to-all" && workload.algorithm;
  return SLOTTED_SCHEDULES.find((schedule) => schedule === name);
}

/** Reads the matrix, if the workload has one in place of a size. */
export function matrixOf(
  workload: ExchangeWorkload,
  path: SettingPath,
  inputs: ExchangeInputs,
): SizeMatrix | undefined {
  if ((workload.size === undefined) === (workload.matrix === undefined)) {
    throw new SettingError(path, `needs size or matrix${workload.size === undefined ? "" : ", not both"}.`);
  }
  if (workload.matrix === undefined) return undefined;
  const shape = workload.kind === "many-to-many" ? { rows: workload.senders, columns: workload.receivers } : {};
  const matrix = inputs.readMatrix(workload.matrix, shape);
  if (workload.kind === "all-to-all" && matrix.rows !== matrix.columns) {
    const problem = `has ${matrix.rows} rows and ${matrix.columns} columns. An all-to-all needs one of each for every rank.`;
    throw new SettingError([...path, "matrix"], problem);
  }
  return matrix;
}

/** Turns one job's settings into an exchange, and plans it if its schedule asks for that. */
export class ExchangePlanner implements Planner {
  readonly ranks: number | undefined;
  readonly defaults: object;
  private readonly matrix: SizeMatrix | undefined;
  private readonly path: SettingPath;

  constructor(
    private readonly scenario: Scenario,
    private readonly workload: ExchangeWorkload,
    private readonly job: number,
    private readonly inputs: ExchangeInputs,
  ) {
    this.path = ["jobs", job, "workload"];
    this.matrix = matrixOf(workload, this.path, inputs);
    this.ranks = workload.kind === "all-to-all" ? this.matrix?.rows : undefined;
    const { guard, skew } = EXCHANGE_DEFAULTS;
    this.defaults = slottedScheduleOf(workload) ? { unit: onePacket(scenario), guard, skew } : { skew };
  }

  /** The fewest there can be: a host sends nothing to itself, and a small buffer has no byte for some ranks. */
  listedFlows(hosts: readonly number[]): number {
    const { workload, matrix } = this;
    const { rows, columns } = this.shapeAmong(hosts.length);
    if (rows * columns > LIMITS.exchangePairs || Math.max(rows, columns) > hosts.length) return 0;
    const leastBytes = workload.kind === "all-to-all" ? columns : 1;
    const cells = matrix
      ? matrix.bytes.reduce((count, size) => count + Math.sign(size), 0)
      : rows * columns * Number(toBytes(workload.size ?? 0) >= leastBytes);
    return Math.max(0, cells - Math.min(rows, columns)) * workload.iterations;
  }

  plan({ hosts: given, wiring, mostFlows }: Allotment): { exchange: ExchangeJob; flows: FlowList } {
    const { workload, scenario, path } = this;
    const { name, start } = scenario.jobs[this.job];
    const hosts = this.hostsAmong(given);
    const routes = routesOf(wiring.topology);
    const exchange = this.exchangeAmong(hosts);
    const { senders, receivers, bytes } = exchange;
    let pairs = 0;
    bytes.forEach((size, pair) => {
      const [src, dst] = [senders[Math.floor(pair / receivers.length)], receivers[pair % receivers.length]];
      if (src === dst) bytes[pair] = 0;
      if (src === dst || size === 0) return;
      if (!routes.connects(src, dst)) throw new SettingError(path, unreachable(routes, src, dst));
      pairs++;
    });
    checkFlowCount(this.job, pairs * workload.iterations, mostFlows);
    if (pairs === 0) this.inputs.warn(`Job ${quote(name)} sends nothing: 0 bytes enter the network.`);

    const schedule = slottedScheduleOf(workload);
    const unitBytes = toBytes(workload.unit ?? onePacket(scenario));
    const largestBytes = bytes.reduce((most, size) => Math.max(most, size), 0);
    if (schedule && pairs > 0 && unitBytes > Math.max(largestBytes, toBytes(scenario.fabric.mtu))) {
      this.inputs.warn(
        `${path.join(".")}.unit is more than the largest message, of ${formatCount(largestBytes)} bytes, so every slot is partly idle.`,
      );
    }
    const clocks = new RandomStream(scenario.seed, "skew", name);
    const period = workload.kind === "many-to-many" ? workload.period : undefined;
    const timed = { ...exchange, startPs: toPs(start), frames: workload.iterations };
    const { plan, links } = schedule
      ? planAroundFaults(timed, routes, resolveFaults(scenario.faults ?? [], routes.wiring), { schedule, unitBytes })
      : {};
    const job: ExchangeJob = {
      ...exchange,
      hosts,
      plan,
      links,
      drainPs: plan && workload.kind === "all-to-all" ? drainPsOf(plan, routes.wiring, framingOf(scenario.fabric)) : 0,
      frames: workload.iterations,
      periodPs: period === undefined ? undefined : toPs(period),
      skewsPs: senders.map(() => Math.round(clocks.uniform() * toPs(workload.skew ?? EXCHANGE_DEFAULTS.skew))),
    };
    const order = workload.kind === "many-to-many" ? workload.schedule : "same-order";
    return { exchange: job, flows: exchangeFlows(job, order, new RandomStream(scenario.seed, "traffic", name)) };
  }

  private shapeAmong(hosts: number): { rows: number; columns: number } {
    const { workload, matrix } = this;
    const counts = workload.kind === "many-to-many" ? workload : undefined;
    return { rows: counts?.senders ?? matrix?.rows ?? hosts, columns: counts?.receivers ?? matrix?.columns ?? hosts };
  }

  private hostsAmong(given: readonly number[]): readonly number[] {
    const { scenario, job, ranks } = this;
    const { rows, columns } = this.shapeAmong(given.length);
    const purpose =
      rows * columns > 0 ? ` for its ${formatCount(rows)} senders and ${formatCount(columns)} receivers` : "";
    return rankHosts(
      given,
      { ranks, least: Math.max(rows, columns), purpose },
      { scenario, job, warn: this.inputs.warn },
    );
  }

  private exchangeAmong(hosts: readonly number[]): Exchange {
    const { workload, matrix, path } = this;
    const { rows, columns } = this.shapeAmong(hosts.length);
    if (rows * columns > LIMITS.exchangePairs) {
      throw new SettingError(
        path,
        `has ${formatCount(rows * columns)} pairs; the limit is ${formatCount(LIMITS.exchangePairs)}.`,
      );
    }
    const size = toBytes(workload.size ?? 0);
    const sizeFor = (column: number) => (workload.kind === "many-to-many" ? size : shareBytes(size, columns, column));
    return {
      senders: hosts.slice(0, rows),
      receivers: hosts.slice(-columns),
      bytes: matrix?.bytes.slice() ?? new Float64Array(rows * columns).map((_, pair) => sizeFor(pair % columns)),
    };
  }
}
