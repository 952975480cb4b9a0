import { append } from "../base/collections/maps.js";
import { mix32 } from "../base/random.js";
import type { Datagrams } from "../packet/datagrams.js";
import type { Routes } from "../routing/routes.js";
import type { Tenant } from "./setup.js";

/** How results reach a tenant's workers under one set of routes. */
interface MulticastTree {
  /** By node: the ports that a copy leaves by. The server has at most one. */
  readonly ports: ReadonlyMap<number, readonly number[]>;
  /** The workers that no switch of the network leads to, and the server's port for each. */
  readonly direct: readonly { readonly worker: number; readonly port: number }[];
}

/** Follows the routes to each worker, along the tree so far wherever that is as short. */
function multicastTree({ server, workers }: Tenant, routes: Routes, salt: number): MulticastTree {
  const { wiring } = routes;
  const ports = new Map<number, number[]>();
  const direct: MulticastTree["direct"][number][] = [];
  const reached = new Set([server]);
  const pick = (node: number, worker: number): number | undefined => {
    const choices = routes.portsToward(node, worker);
    return (
      choices.find((port) => ports.get(node)?.includes(port)) ?? choices[(mix32(salt ^ node) >>> 1) % choices.length]
    );
  };
  for (const worker of workers) {
    const first = pick(server, worker);
    if (first === undefined) continue;
    const isOnTree =
      wiring.isSwitch(wiring.neighbourOf(first)) &&
      !wiring.isNvLink(first) &&
      (ports.get(server)?.[0] ?? first) === first;
    if (!isOnTree) direct.push({ worker, port: first });
    for (let node = server; isOnTree && node !== worker; ) {
      const port = pick(node, worker) as number;
      const next = wiring.neighbourOf(port);
      if (!reached.has(next)) append(ports, node, port);
      reached.add(next);
      node = next;
    }
  }
  return { ports, direct };
}

const textOf = ({ ports, direct }: MulticastTree) => JSON.stringify([[...ports], direct]);

/** The tree of the routes in force. */
export class Multicast {
  private readonly trees = new WeakMap<Routes, MulticastTree>();
  private routes: Routes | undefined = undefined;
  private tree!: MulticastTree;
  private isMoved = false;

  constructor(
    private readonly tenant: Tenant,
    private readonly salt: number,
    private readonly datagrams: Datagrams,
  ) {}

  /** A tree that an outage has moved can miss workers though no link drops anything, so its use counts as a loss. */
  treeFor(packet: number): MulticastTree {
    const { routing, ports } = this.datagrams.context;
    const { routes } = routing.now();
    if (routes !== this.routes) {
      const healthy = this.under(routing.healthy.routes);
      this.routes = routes;
      this.tree = this.under(routes);
      this.isMoved = this.tree !== healthy && textOf(this.tree) !== textOf(healthy);
    }
    if (this.isMoved) ports.losses.send(packet);
    return this.tree;
  }

  private under(routes: Routes): MulticastTree {
    const tree = this.trees.get(routes) ?? multicastTree(this.tenant, routes, this.salt);
    this.trees.set(routes, tree);
    return tree;
  }
}
