import type { Messaging } from "../../engine/messaging.js";
import { BackToBackProgram, SlottedProgram } from "../../workloads/exchange-programs.js";
import { FlowProgram } from "../../workloads/flow-program.js";
import { NeighboursProgram } from "../../workloads/loops/neighbours.js";
import { RepeatedFlowsProgram } from "../../workloads/loops/repeated-flows.js";
import { StorageProgram } from "../../workloads/loops/storage.js";
import { RankProgram } from "../../workloads/ranks/rank-program.js";
import type { Repeats } from "../../workloads/repeats.js";
import type { Model } from "../model.js";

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
