import type { CreditPlan } from "../credits.js";
import { Lane, Port } from "../port-record.js";
import type { Ports } from "../ports.js";

/** Decides which packets a switch keeps, and when it pauses its neighbours. */
export interface SwitchBuffer {
  /** Whether it uses PFC. */
  readonly pauses: boolean;
  /** Charges an arriving packet, or returns false if it must be dropped. */
  admit(node: number, inPort: number, outPort: number, queue: number, bytes: number): boolean;
  /** The packet has started to leave. */
  release(node: number, inPort: number, queue: number, bytes: number): void;
}

/** `poolBytes` is by node; `alpha` and `headroomBytes` are by port. */
export type BufferPlan =
  | CreditPlan
  | {
      readonly kind: "dynamic";
      readonly poolBytes: Float64Array;
      readonly alpha: Float64Array;
      readonly headroomBytes: Float64Array;
      readonly reserveBytes: number;
      readonly resumeGapBytes: number;
    }
  | {
      readonly kind: "static";
      readonly headroomBytes: Float64Array;
      readonly pauseAboveBytes: number;
      readonly resumeBelowBytes: number;
    }
  | { readonly kind: "off"; readonly poolBytes: Float64Array; readonly alpha: Float64Array }
  | {
      readonly kind: "queues";
      /** By the port's rate. */
      readonly queueBytes: ReadonlyMap<number, number>;
      /** What is left of a trimmed packet; 0 where packets are dropped instead. */
      readonly trimmedBytes: number;
    };

type Plan<Kind> = Extract<BufferPlan, { kind: Kind }>;

export function createBuffer(plan: Exclude<BufferPlan, CreditPlan>, ports: Ports): SwitchBuffer {
  if (plan.kind === "static") return new StaticPfc(plan, ports);
  if (plan.kind === "queues") return new OutputQueues(plan, ports);
  return plan.kind === "dynamic" ? new DynamicPfc(plan, ports) : new LossyBuffer(plan, ports);
}

function hasPaused(ports: Ports, port: number, queue: number): boolean {
  return (ports.i32[ports.wordsOf(port) + Port.PauseSent] & (1 << queue)) !== 0;
}

/**
 * Bytes are charged to the input port and lane: first to its reserve, then to the shared pool up to `alpha` times what
 * is free there, then to its headroom. The neighbour is paused when the pool's part is used up.
 */
class DynamicPfc implements SwitchBuffer {
  readonly pauses = true;
  private readonly freeBytes: Float64Array;
  private readonly reserveBytes: number;

  constructor(
    private readonly plan: Plan<"dynamic">,
    private readonly ports: Ports,
  ) {
    this.freeBytes = plan.poolBytes.slice();
    this.reserveBytes = plan.reserveBytes;
  }

  readonly admit = (node: number, inPort: number, outPort: number, queue: number, bytes: number): boolean => {
    const { ports, freeBytes } = this;
    const { f64 } = ports;
    const lane = ports.laneOf(inPort, queue);
    const inBytes = f64[lane + Lane.InBytes] + bytes;
    const sharedBytes = inBytes - this.reserveBytes;
    if (sharedBytes <= 0) {
      f64[lane + Lane.InBytes] = inBytes;
      return true;
    }
    const alpha = this.plan.alpha[inPort];
    const takenBytes = Math.min(bytes, sharedBytes);
    if (sharedBytes <= alpha * freeBytes[node] && takenBytes <= freeBytes[node]) {
      f64[lane + Lane.InBytes] = inBytes;
      freeBytes[node] -= takenBytes;
      if (sharedBytes < Math.floor(alpha * freeBytes[node])) return true;
    } else {
      if (f64[lane + Lane.HeadroomBytes] + bytes > this.plan.headroomBytes[inPort]) return false;
      f64[lane + Lane.HeadroomBytes] += bytes;
    }
    if (!hasPaused(ports, inPort, queue)) ports.pauseFor(outPort, inPort, queue);
    return true;
  };

  readonly release = (node: number, inPort: number, queue: number, bytes: number): void => {
    const { ports, freeBytes } = this;
    const { f64 } = ports;
    const lane = ports.laneOf(inPort, queue);
    let restBytes = bytes;
    if (f64[lane + Lane.HeadroomBytes] > 0) {
      restBytes = Math.max(0, bytes - f64[lane + Lane.HeadroomBytes]);
      f64[lane + Lane.HeadroomBytes] -= bytes - restBytes;
    }
    const sharedBytes = f64[lane + Lane.InBytes] - this.reserveBytes;
    f64[lane + Lane.InBytes] -= restBytes;
    if (sharedBytes > 0) freeBytes[node] += Math.min(restBytes, sharedBytes);
    if (!hasPaused(ports, inPort, queue) || f64[lane + Lane.HeadroomBytes] > 0) return;
    const leftBytes = sharedBytes - restBytes;
    if (leftBytes <= 0 || leftBytes + this.plan.resumeGapBytes <= this.plan.alpha[inPort] * freeBytes[node]) {
      ports.sendPause(inPort, queue, false);
    }
  };
}

/** Each input port and lane has its own space, with two fixed thresholds. */
class StaticPfc implements SwitchBuffer {
  readonly pauses = true;

  constructor(
    private readonly plan: Plan<"static">,
    private readonly ports: Ports,
  ) {}

  readonly admit = (_node: number, inPort: number, outPort: number, queue: number, bytes: number): boolean => {
    const { ports, plan } = this;
    const held = ports.laneOf(inPort, queue) + Lane.InBytes;
    const inBytes = ports.f64[held] + bytes;
    if (inBytes > plan.pauseAboveBytes) {
      if (inBytes > plan.pauseAboveBytes + plan.headroomBytes[inPort]) return false;
      if (!hasPaused(ports, inPort, queue)) ports.pauseFor(outPort, inPort, queue);
    }
    ports.f64[held] = inBytes;
    return true;
  };

  readonly release = (_node: number, inPort: number, queue: number, bytes: number): void => {
    const { ports } = this;
    const held = ports.laneOf(inPort, queue) + Lane.InBytes;
    ports.f64[held] -= bytes;
    if (hasPaused(ports, inPort, queue) && ports.f64[held] < this.plan.resumeBelowBytes) {
      ports.sendPause(inPort, queue, false);
    }
  };
}

/** Without PFC, a packet is dropped when its output queue already holds `alpha` times the free buffer. */
class LossyBuffer implements SwitchBuffer {
  readonly pauses = false;
  private readonly freeBytes: Float64Array;

  constructor(
    private readonly plan: Plan<"off">,
    private readonly ports: Ports,
  ) {
    this.freeBytes = plan.poolBytes.slice();
  }

  readonly admit = (node: number, _inPort: number, outPort: number, queue: number, bytes: number): boolean => {
    const { ports, freeBytes } = this;
    const outBytes = ports.f64[ports.laneOf(outPort, queue) + Lane.OutBytes];
    if (bytes > freeBytes[node] || outBytes >= this.plan.alpha[outPort] * freeBytes[node]) return false;
    freeBytes[node] -= bytes;
    return true;
  };

  readonly release = (node: number, _inPort: number, _queue: number, bytes: number): void => {
    this.freeBytes[node] += bytes;
  };
}

/** Each lane of each output port has its own space, which always takes one packet. */
class OutputQueues implements SwitchBuffer {
  readonly pauses = false;
  /** No shorter queue is ever full. */
  private readonly leastBytes: number;

  constructor(
    private readonly plan: Plan<"queues">,
    private readonly ports: Ports,
  ) {
    this.leastBytes = Math.min(...plan.queueBytes.values());
  }

  readonly admit = (_node: number, _inPort: number, outPort: number, queue: number, bytes: number): boolean => {
    const { ports } = this;
    const outBytes = ports.f64[ports.laneOf(outPort, queue) + Lane.OutBytes];
    if (outBytes + bytes <= this.leastBytes || outBytes === 0) return true;
    return outBytes + bytes <= (this.plan.queueBytes.get(ports.links.rateBps(outPort)) as number);
  };

  readonly release = (): void => {};
}
