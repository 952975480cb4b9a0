import { quote, SettingError, type Warn } from "../base/settings/errors.js";
import { LIMITS } from "../base/settings/limits.js";
import { formatCount } from "../base/settings/units.js";
import type { Scenario } from "../simulation/scenario.js";
import type { HostName } from "../topology/host-settings.js";
import type { Wiring } from "../topology/wiring.js";
import type { Job } from "./job.js";

/** What a job has been given. */
export interface Allotment {
  readonly hosts: readonly number[];
  readonly servers: readonly number[];
  readonly wiring: Wiring;
  /** What the earlier jobs have left of the limit. */
  readonly mostFlows: number;
}

/** Turns the settings of one job's workload into its work. */
export interface Planner {
  /** How many hosts it needs, unless it leaves that to the job. */
  readonly ranks?: number;
  /** A count, or names. */
  readonly servers?: HostName | readonly HostName[];
  /** The defaults of the keys that apply only to this form of the workload, or to its file. Complete after `plan`. */
  readonly defaults?: object | undefined;
  /** A port of each cable that its file says has failed. Complete after `plan`. */
  readonly failedPorts?: readonly number[];
  /** About how many flows `plan` would list, where that is quick to tell. */
  listedFlows?(hosts: readonly number[], wiring: Wiring): number;
  plan(allotment: Allotment): Pick<Partial<Job>, "flows" | "ranks" | "exchange" | "loop">;
}

/** The first `ranks` of a job's hosts, or all. There must be at least `least`. `ranks` counts each of a rank's `nics`. */
export function rankHosts(
  given: readonly number[],
  { ranks, nics = 1, least = 1, purpose = "" }: { ranks?: number; nics?: number; least?: number; purpose?: string },
  { scenario, job, warn }: { scenario: Scenario; job: number; warn: Warn },
): readonly number[] {
  const { name, hosts: asked, workload } = scenario.jobs[job];
  const hosts = given.slice(0, ranks);
  const needed = Math.max(ranks ?? 1, least);
  if (hosts.length < needed) {
    const count = `${needed === ranks ? "" : "at least "}${formatCount(needed)} host${needed > 1 ? "s" : ""}`;
    const has = given.length === 0 ? "0: other jobs have taken them all" : formatCount(hosts.length);
    const remedy = "Use a larger topology, or give a count, a list or all to share other jobs' hosts.";
    throw new SettingError(
      ["jobs", job, "hosts"],
      `this ${workload.kind} needs ${count}${purpose}, and has ${has}. ${remedy}`,
    );
  }
  if (hosts.length < given.length && asked !== "all") {
    const size = `${hosts.length / nics} ranks${nics > 1 ? ` of ${nics} nics each` : ""}`;
    warn(`Job ${quote(name)} has ${size}, so it uses only the first ${ranks} of its ${given.length} hosts.`);
  }
  return hosts;
}

export function checkFlowCount(job: number, count: number, mostFlows: number): void {
  if (count <= mostFlows) return;
  const beside = count > LIMITS.flows ? "" : `, beside ${formatCount(LIMITS.flows - mostFlows)} of earlier jobs`;
  const problem = `makes about ${formatCount(count)} flows${beside}; the limit for all jobs together is ${formatCount(LIMITS.flows)}.`;
  throw new SettingError(["jobs", job, "workload"], problem);
}
