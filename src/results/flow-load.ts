import { addTo } from "../base/collections/maps.js";
import { dataWireBytes } from "../fabric/framing.js";
import type { Router } from "../routing/router.js";
import type { Transport } from "../transport/transport.js";

/** The share of a flow's packets that each port carries, in the order of its hops. */
export type Load = ReadonlyMap<number, number>;

/** A multi-path flow is taken to split evenly at each switch. */
export function loadOf(router: Router, transport: Transport, src: number, dst: number, ports: number): Load {
  const { routes } = router;
  const { hashSalt, multiPath } = transport;
  const hostPort = router.hostPort(hashSalt, src, dst, ports);
  if (!multiPath) return new Map(router.pathOf(hostPort, dst, hashSalt, ports).map((port) => [port, 1]));
  const load = new Map([[hostPort, 1]]);
  for (let reached = new Map([[routes.wiring.neighbourOf(hostPort), 1]]); !reached.has(dst); ) {
    const next = new Map<number, number>();
    for (const [node, share] of reached) {
      const choices = routes.portsToward(node, dst);
      for (const port of choices) {
        load.set(port, share / choices.length);
        addTo(next, routes.wiring.neighbourOf(port), share / choices.length);
      }
    }
    reached = next;
  }
  return load;
}

/** The wire bytes of ACKs for each wire byte of data. */
export function ackShare({ framing, ackEveryBytes }: Transport): number {
  return framing.ackBytes / Math.max(ackEveryBytes, dataWireBytes(framing.mtuBytes, framing));
}
