/** The memory that this process may use, and the refusal of a run that needs more. */
import { existsSync, readFileSync } from "node:fs";
import { totalmem } from "node:os";
import { getHeapStatistics } from "node:v8";
import { SettingError } from "../base/settings/errors.js";
import { formatCount } from "../base/settings/units.js";
import { aboutBytes } from "../base/words.js";
import type { Scenario } from "../simulation/scenario.js";
import { type Footprint, leastFootprintOf } from "../summary/footprint.js";
import type { CheckRoom } from "../workloads/counts.js";

const UNLIMITED = Number.POSITIVE_INFINITY;
/** Node reserves about this much at its start. More than that may be garbage, or another thread's for a while. */
const MOST_OWN_ADDRESS_BYTES = 900e6;

/** The number after `label` in one of Linux's files. There is none on other systems, or for `unlimited`. */
function procFigure(file: string, label: string): number | undefined {
  const path = `/proc/${file}`;
  const found = existsSync(path) && new RegExp(`^${label}\\s+(\\d+)`, "m").exec(readFileSync(path, "utf8"));
  return found ? Number(found[1]) : undefined;
}

/** V8's own figure includes the young generation, where nothing stays. */
function heapLimitBytes(): number {
  const flags = [process.env.NODE_OPTIONS, ...process.execArgv].join(" ");
  const givenMiB = Number([...flags.matchAll(/--max[-_]old[-_]space[-_]size=(\d+)/g)].at(-1)?.[1]);
  return Math.min(getHeapStatistics().heap_size_limit, givenMiB * 2 ** 20 || UNLIMITED);
}

/** The machine's, or less by a cgroup's limit. */
export const residentLimitBytes = (): number => Math.min(totalmem(), process.constrainedMemory() || UNLIMITED);

/** What `ulimit -v` leaves beside Node itself. */
export function addressRoomBytes(): number {
  const limitBytes = procFigure("self/limits", "Max address space");
  if (limitBytes === undefined) return UNLIMITED;
  return limitBytes - Math.min(MOST_OWN_ADDRESS_BYTES, 1024 * (procFigure("self/status", "VmSize:") ?? 0));
}

function roomOfProcess(): Footprint {
  // Other systems make swap as they need it.
  const swapBytes = 1024 * (procFigure("meminfo", "SwapTotal:") ?? UNLIMITED);
  return {
    heapBytes: heapLimitBytes(),
    memoryBytes: Math.min(residentLimitBytes() + swapBytes, procFigure("self/limits", "Max data size") ?? UNLIMITED),
    addressBytes: addressRoomBytes(),
  };
}

const SHORTAGES: Record<keyof Footprint, (has: string) => string> = {
  memoryBytes: (has) => `memory, and the machine, ulimit -d or a cgroup gives this process ${has}. Give it more memory`,
  addressBytes: (has) => `memory, and ulimit -v leaves ${has} beside Node's own. Raise that limit`,
  heapBytes: (has) => `heap memory, and Node allows ${has}. Raise that with NODE_OPTIONS=--max-old-space-size=<MiB>`,
};

const roughly = (bytes: number) => aboutBytes(Number(Math.max(0, bytes).toPrecision(3)));

export function roomCheckFor(scenario: Pick<Scenario, "engine" | "stop">, room = roomOfProcess()): CheckRoom {
  return (counts, job) => {
    const least = leastFootprintOf(counts, scenario);
    const short = (Object.keys(SHORTAGES) as (keyof Footprint)[]).find((key) => least[key] > room[key]);
    if (!short) return;
    const size = `about ${formatCount(counts.flows + counts.messages)} flows and messages on ${formatCount(counts.ports)} ports`;
    const problem = `the run has ${size}, which need at least ${roughly(least[short])} of ${SHORTAGES[short](roughly(room[short]))}, or make the run smaller.`;
    throw new SettingError(["jobs", job, "workload"], problem);
  };
}
