import { SettingError } from "../base/settings/errors.js";
import { formatCount } from "../base/settings/units.js";
import { aboutBytes, aboutWait, counted, sentences } from "../base/words.js";
import { checkForFlowEngine } from "../simulation/flow-limits.js";
import type { Model } from "../simulation/model.js";
import { workOf } from "../simulation/running/workshare.js";
import { countsIn, memoryBytesOf } from "./footprint.js";

/** Round figures from the benchmark's machine. A hop includes its share of the ACKs. */
const COST = { hopS: 0.6e-6, messageS: 5e-6, connectionS: 10e-6 };
const NOTABLE = { seconds: 10, bytes: 500e6 };
const HOURS_S = 3600;

const roughly = (count: number) => Number(count.toPrecision(2));

function suitsFlowEngine(model: Model): boolean {
  try {
    checkForFlowEngine(model);
    return true;
  } catch (error) {
    if (error instanceof SettingError) return false;
    throw error;
  }
}

/** What a run will cost, unless that is little. */
export function estimateOf(model: Model, threads: number, cores: number): string | undefined {
  const { jobs, scenario } = model.experiment;
  const { connections, briefConnections } = countsIn(model);
  const messageCount = jobs.reduce((sum, job) => sum + job.traffic.messages, 0);
  const { share, hops, usefulThreads } = workOf(model);
  const startingS = messageCount * COST.messageS + (connections + briefConnections) * COST.connectionS;
  const isPacketLevel = scenario.engine !== "flow";
  // The flow engine's time depends on how flows meet, which no count tells.
  const seconds = isPacketLevel ? (hops * COST.hopS + share * startingS) / Math.min(threads, cores, usefulThreads) : 0;
  const bytes = memoryBytesOf(model, threads);
  if (seconds < NOTABLE.seconds && bytes < NOTABLE.bytes) return undefined;
  const memory = `${aboutBytes(roughly(bytes))} of memory`;
  return sentences(
    isPacketLevel
      ? `About ${formatCount(roughly(share * model.packets))} data packets: roughly ${aboutWait(seconds, 1)} on ${counted(threads, "thread")}, and ${memory}.`
      : `About ${formatCount(roughly(messageCount))} flows: roughly ${memory}.`,
    jobs.some(({ background }) => background) && "Background jobs add to that.",
    scenario.stop !== undefined && "The stop time may end it sooner.",
    seconds >= HOURS_S && suitsFlowEngine(model) && "With --engine flow it would be much quicker, and less exact.",
  );
}
