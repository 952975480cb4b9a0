import type { JobCounters } from "../fabric/counters.js";
import type { DelayRecorder } from "../fabric/delays.js";
import type { Program } from "../fabric/messaging.js";
import type { Wiring } from "../topology/wiring.js";
import type { TimeoutBudget, Transport } from "../transport/transport.js";
import type { Engine } from "./events/engine.js";
import type { Ports } from "./ports.js";
import type { Routing } from "./routing.js";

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
