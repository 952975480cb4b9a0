import type { Messaging } from "../fabric/messaging.js";
import type { Model } from "../simulation/model.js";
import { BackToBackProgram, SlottedProgram } from "./exchange/programs.js";
import { FlowProgram } from "./flows/program.js";
import { NeighboursProgram } from "./loops/neighbours.js";
import { RepeatedFlowsProgram } from "./loops/repeated-flows.js";
import { StorageProgram } from "./loops/storage.js";
import { RankProgram } from "./ranks/rank-program.js";
import type { Repeats } from "./repeats.js";

/** The program that runs a job's workload, on either engine. */
export function createProgram({ experiment, slots }: Model, index: number, messaging: Messaging, repeats: Repeats) {
  const job = experiment.jobs[index];
  const { ranks, exchange, loop } = job;
  if (ranks) return new RankProgram(job, ranks, messaging, repeats);
  if (loop?.kind === "storage") return new StorageProgram(job, messaging, repeats, loop);
  if (loop?.kind === "flows") return new RepeatedFlowsProgram(job, messaging, repeats, loop);
  if (loop) return new NeighboursProgram(job, messaging, repeats, loop);
  if (!exchange) return new FlowProgram(job, messaging);
  if (!exchange.plan) return new BackToBackProgram(job, exchange, messaging, repeats);
  return new SlottedProgram(job, exchange, messaging, repeats, exchange.plan, slots[index]?.slotPs as number);
}
