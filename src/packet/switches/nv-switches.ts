import { NO_ROUTE } from "../../routing/header-fields.js";
import type { Router } from "../../routing/router.js";
import type { Arena } from "../events/arena.js";
import { EventKind, Flag, Packet, Queue } from "../packet.js";
import type { Ports } from "../ports.js";

/** Output queues and nothing else. The senders' windows bound what they hold. */
export class NvSwitches {
  /** `router` is the healthy one: routes never leave an NVLink. */
  constructor(
    private readonly arena: Arena,
    private readonly ports: Ports,
    private readonly router: Router,
  ) {}

  /** ACKs go ahead of data, or traffic into a GPU would hold up the windows of its own flows. */
  readonly receive = (node: number, packet: number): void => {
    const flags = this.arena.i32[packet + Packet.Flags];
    const queue = (flags & Flag.NotData) === 0 ? flags & Flag.QueueMask : Queue.Control;
    this.ports.sendOrQueue(this.route(node, packet), queue, packet, EventKind.SwitchPortFree);
  };

  /** The port is free, and a packet waits for it. */
  readonly sendNext = (port: number): void => {
    const { ports } = this;
    ports.forwardNext(port);
    if (ports.sendable(port) !== 0) ports.wakeWhenFree(port, EventKind.SwitchPortFree);
  };

  private route(node: number, packet: number): number {
    const { router } = this;
    const { i32 } = this.arena;
    const route = i32[packet + Packet.Route];
    if (route !== NO_ROUTE) return router.routes.wiring.firstPort[node] + (route & router.mask);
    return router.switchPort(0, node, i32[packet + Packet.Src], i32[packet + Packet.Dst], i32[packet + Packet.Ports]);
  }
}
