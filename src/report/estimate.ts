import { formatCount } from "../settings/units.js";
import type { Model } from "../simulation/model.js";
import { hopsOf } from "../simulation/workshare.js";
import { messagesOf } from "../workloads/flow-program.js";
import { aboutBytes, counted } from "./words.js";

/** Round figures from the benchmark's machine. A hop includes its share of the ACKs. */
const COST = { hopS: 0.6e-6, messageS: 5e-6, processBytes: 80e6, portBytes: 3000, messageBytes: 200 };
const NOTABLE_S = 10;
const HOURS_S = 3600;

function aboutSeconds(seconds: number): string {
  const [unit, size] =
    seconds < 120 ? ["s", 1] : seconds < 7200 ? ["min", 60] : seconds < 172_800 ? ["h", 3600] : ["days", 86_400];
  return `${formatCount(Number((seconds / size).toPrecision(1)))} ${unit}`;
}

/** What a packet-level run will cost, unless that is little. */
export function estimateOf(model: Model, threads: number): string | undefined {
  const { jobs, scenario } = model.experiment;
  const messages = jobs.reduce((sum, job) => sum + messagesOf(job), 0);
  const seconds = (hopsOf(model) * COST.hopS + messages * COST.messageS) / threads;
  if (scenario.engine === "flow" || seconds < NOTABLE_S) return undefined;
  const bytes =
    COST.processBytes +
    COST.messageBytes * messages +
    (COST.portBytes * model.routes.wiring.portCount * (1 + threads)) / 2;
  return [
    `About ${formatCount(Number(model.packets.toPrecision(2)))} data packets: roughly ${aboutSeconds(seconds)} on ${counted(threads, "thread")}, and ${aboutBytes(Number(bytes.toPrecision(1)))} of memory.`,
    jobs.some(({ background }) => background) && "Background jobs add to that.",
    scenario.stop !== undefined && "The stop time may end it sooner.",
    seconds >= HOURS_S && !model.aggregation && "With --engine flow it would be much quicker, and less exact.",
  ]
    .filter(Boolean)
    .join(" ");
}
