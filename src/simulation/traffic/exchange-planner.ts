import { RandomStream } from "../../engine/random.js";
import { unreachable } from "../../network/network.js";
import { type Exchange, SLOTTED_SCHEDULES, type SlottedSchedule } from "../../planning/exchange.js";
import { planExchange } from "../../planning/planner.js";
import { quote, SettingError, type SettingPath, type Warn } from "../../settings/errors.js";
import { LIMITS } from "../../settings/limits.js";
import { toBytes, toPs } from "../../settings/schema.js";
import { formatCount } from "../../settings/units.js";
import type { Routes } from "../../topology/routes.js";
import { edgeOf } from "../../workloads/even-split.js";
import { type ExchangeJob, exchangeFlows, type SizeMatrix } from "../../workloads/exchange.js";
import type { FlowList } from "../../workloads/flow-list.js";
import { drainPsOf } from "../plans/slot-timing.js";
import type { Scenario } from "../scenario.js";
import { framingOf } from "../schema/fabric-settings.js";
import type { WorkloadSettings } from "../schema/job-settings.js";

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
  const isPlanned = slottedScheduleOf(workload) !== undefined;
  const idle = isPlanned ? [] : (["unit", "guard", "skew"] as const).filter((key) => workload[key] !== undefined);
  // A sweep over schedules keeps these keys, so they are no error.
  for (const key of idle) {
    if (key !== "skew" || workload.kind === "all-to-all")
      inputs.warn(`${path.join(".")}.${key} applies only to a planned schedule.`);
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
export class ExchangePlanner {
  /** How many ranks the workload has, unless it leaves that to the job's hosts. */
  readonly ranks: number | undefined;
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
    if (workload.kind === "all-to-all" && (workload.channels !== undefined || workload.queuePairs > 1)) {
      throw new SettingError(this.path, `cannot split a planned exchange. Remove channels and queuePairs.`);
    }
  }

  plan(given: readonly number[], routes: Routes, mostFlows: number): { exchange: ExchangeJob; flows: FlowList } {
    const { workload, scenario, path } = this;
    const { name, hosts: asked } = scenario.jobs[this.job];
    const hosts = given.slice(0, this.ranks);
    if (hosts.length < given.length && asked !== "all") {
      this.inputs.warn(
        `Job ${quote(name)} has ${hosts.length} ranks, so it uses only the first ${hosts.length} of its ${given.length} hosts.`,
      );
    }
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
    if (pairs * workload.iterations > mostFlows) {
      const problem = `makes ${formatCount(pairs * workload.iterations)} flows; the limit for all jobs together is ${formatCount(LIMITS.flows)}.`;
      throw new SettingError(path, problem);
    }
    if (pairs === 0) this.inputs.warn(`Job ${quote(name)} sends nothing: 0 bytes enter the network.`);

    const schedule = slottedScheduleOf(workload);
    const unitBytes = toBytes(workload.unit ?? scenario.fabric.mtu);
    const largestBytes = bytes.reduce((most, size) => Math.max(most, size), 0);
    if (schedule && pairs > 0 && unitBytes > Math.max(largestBytes, toBytes(scenario.fabric.mtu))) {
      this.inputs.warn(
        `${path.join(".")}.unit is more than the largest message, of ${formatCount(largestBytes)} bytes, so every slot is partly idle.`,
      );
    }
    const clocks = new RandomStream(scenario.seed, "skew", name);
    const period = workload.kind === "many-to-many" ? workload.period : undefined;
    const plan = schedule && planExchange(exchange, routes, { schedule, unitBytes });
    const job: ExchangeJob = {
      ...exchange,
      hosts,
      plan,
      drainPs: plan && workload.kind === "all-to-all" ? drainPsOf(plan, routes.wiring, framingOf(scenario.fabric)) : 0,
      frames: workload.iterations,
      periodPs: period === undefined ? undefined : toPs(period),
      skewsPs: senders.map(() => Math.round(clocks.uniform() * toPs(workload.skew ?? 0))),
    };
    const order = workload.kind === "many-to-many" ? workload.schedule : "same-order";
    return { exchange: job, flows: exchangeFlows(job, order, new RandomStream(scenario.seed, "traffic", name)) };
  }

  private exchangeAmong(hosts: readonly number[]): Exchange {
    const { workload, matrix, path } = this;
    const counts = workload.kind === "many-to-many" ? workload : undefined;
    const rows = counts?.senders ?? matrix?.rows ?? hosts.length;
    const columns = counts?.receivers ?? matrix?.columns ?? hosts.length;
    const needed = Math.max(rows, columns, 1);
    if (hosts.length < needed) {
      const problem = `this ${workload.kind} needs at least ${formatCount(needed)} hosts for its ${formatCount(rows)} senders and ${formatCount(columns)} receivers, and has ${formatCount(hosts.length)}. Use a larger topology, or give a list or all to share other jobs' hosts.`;
      throw new SettingError(["jobs", this.job, "hosts"], problem);
    }
    if (rows * columns > LIMITS.exchangePairs) {
      throw new SettingError(
        path,
        `has ${formatCount(rows * columns)} pairs; the limit is ${formatCount(LIMITS.exchangePairs)}.`,
      );
    }
    const size = toBytes(workload.size ?? 0);
    const sizeFor = (column: number) =>
      counts ? size : edgeOf(size, columns, column + 1) - edgeOf(size, columns, column);
    return {
      senders: hosts.slice(0, rows),
      receivers: hosts.slice(-columns),
      bytes: matrix?.bytes.slice() ?? new Float64Array(rows * columns).map((_, pair) => sizeFor(pair % columns)),
    };
  }
}
