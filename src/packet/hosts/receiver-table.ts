import type { Wiring } from "../../topology/wiring.js";

/** A connection is known by its sending host, and the number that this gave it. */
export interface ConnectionId {
  readonly src: number;
  readonly connection: number;
}

/** Finds the receiving half of a packet's connection. */
export class ReceiverTable<Receiver extends ConnectionId> {
  /** By sending host, then by connection. `null` remembers that a message is whole, in case a repeat arrives. */
  private readonly byConnection: (Receiver | null | undefined)[][];
  /** By node. A host's next packet is mostly for the same receiver, and this finds it with fewer cache misses. */
  private readonly latest: (Receiver | undefined)[];

  constructor(
    { topology }: Wiring,
    private readonly create: (src: number, connection: number) => Receiver,
  ) {
    this.byConnection = topology.nodes.map(() => []);
    this.latest = topology.nodes.map(() => undefined);
  }

  /** A new connection gets a receiver. One that is closed has none. */
  readonly find = (dst: number, src: number, connection: number): Receiver | undefined => {
    const latest = this.latest[dst];
    if (latest !== undefined && latest.src === src && latest.connection === connection) return latest;
    const connections = this.byConnection[src];
    while (connections.length <= connection) connections.push(undefined);
    if (connections[connection] === null) return undefined;
    connections[connection] ??= this.create(src, connection);
    this.latest[dst] = connections[connection];
    return connections[connection];
  };

  close(dst: number, { src, connection }: Receiver): void {
    this.byConnection[src][connection] = null;
    this.latest[dst] = undefined;
  }
}
