import type { Engine } from "../engine/engine.js";
import type { Program } from "../engine/messaging.js";
import type { Wiring } from "../topology/wiring.js";
import type { JobCounters } from "./counters.js";
import type { Ports } from "./ports.js";
import type { DelayRecorder } from "./recorders/delays.js";
import type { Routing } from "./routing.js";
import type { TimeoutBudget, Transport } from "./transport.js";

/** What the parts of the network share. Lists of jobs are in the scenario's order. */
export interface NetworkContext {
  readonly engine: Engine;
  readonly ports: Ports;
  readonly wiring: Wiring;
  readonly routing: Routing;
  readonly transports: readonly Transport[];
  readonly counters: readonly JobCounters[];
  readonly programs: readonly Program[];
  readonly delays: DelayRecorder;
  readonly timeoutBudget: TimeoutBudget;
  readonly trimming: boolean;
}
