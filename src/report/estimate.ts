import { SettingError } from "../settings/errors.js";
import { formatCount } from "../settings/units.js";
import { checkForFlowEngine } from "../simulation/flow-limits.js";
import type { Model } from "../simulation/model.js";
import { workOf } from "../simulation/running/workshare.js";
import { messagesOf } from "../workloads/job.js";
import { aboutBytes, aboutWait, counted } from "./words.js";

/** Round figures from the benchmark's machine. A hop includes its share of the ACKs. */
const COST = { hopS: 0.6e-6, messageS: 5e-6 };
const RUN_BYTES = { fixed: 80e6, port: 3000, message: 200 };
/** Each of several threads has a copy of the model. */
const THREAD_BYTES = { fixed: 50e6, port: 1000, message: 200 };
const NOTABLE_S = 10;
const HOURS_S = 3600;

const messagesIn = ({ experiment }: Model) => experiment.jobs.reduce((sum, job) => sum + messagesOf(job), 0);

export function memoryBytesOf(model: Model, threads: number): number {
  const bytesAt = ({ fixed, port, message }: typeof RUN_BYTES) =>
    fixed + port * model.routes.wiring.portCount + message * messagesIn(model);
  return bytesAt(RUN_BYTES) + (threads > 1 ? threads * bytesAt(THREAD_BYTES) : 0);
}

function suitsFlowEngine(model: Model): boolean {
  try {
    checkForFlowEngine(model);
    return true;
  } catch (error) {
    if (error instanceof SettingError) return false;
    throw error;
  }
}

/** What a packet-level run will cost, unless that is little. */
export function estimateOf(model: Model, threads: number, cores: number): string | undefined {
  const { jobs, scenario } = model.experiment;
  if (scenario.engine === "flow") return undefined;
  const { share, hops, usefulThreads } = workOf(model);
  const seconds =
    (hops * COST.hopS + share * messagesIn(model) * COST.messageS) / Math.min(threads, cores, usefulThreads);
  if (seconds < NOTABLE_S) return undefined;
  const packets = formatCount(Number((share * model.packets).toPrecision(2)));
  const memory = aboutBytes(Number(memoryBytesOf(model, threads).toPrecision(1)));
  return [
    `About ${packets} data packets: roughly ${aboutWait(seconds, 1)} on ${counted(threads, "thread")}, and ${memory} of memory.`,
    jobs.some(({ background }) => background) && "Background jobs add to that.",
    scenario.stop !== undefined && "The stop time may end it sooner.",
    seconds >= HOURS_S && suitsFlowEngine(model) && "With --engine flow it would be much quicker, and less exact.",
  ]
    .filter(Boolean)
    .join(" ");
}
