import type { Link, Topology } from "./topology.js";

/** Numbers the ends of all cables. A node's ports are consecutive, in the order of its links. */
export class Wiring {
  readonly portCount: number;
  /** Node n has ports `firstPort[n]` up to, but not including, `firstPort[n + 1]`. */
  readonly firstPort: Int32Array;
  readonly nodeOf: Int32Array;
  /** The port at the other end of the cable. */
  readonly peerOf: Int32Array;
  readonly rateBps: Float64Array;
  readonly delayPs: Float64Array;
  private readonly linkIndex: Int32Array;

  constructor(readonly topology: Topology) {
    const { nodes, links } = topology;
    this.portCount = 2 * links.length;
    this.firstPort = new Int32Array(nodes.length + 1);
    for (const { a, b } of links) {
      this.firstPort[a + 1]++;
      this.firstPort[b + 1]++;
    }
    for (let node = 0; node < nodes.length; node++) this.firstPort[node + 1] += this.firstPort[node];

    this.nodeOf = new Int32Array(this.portCount);
    this.peerOf = new Int32Array(this.portCount);
    this.linkIndex = new Int32Array(this.portCount);
    this.rateBps = new Float64Array(this.portCount);
    this.delayPs = new Float64Array(this.portCount);
    const nextPort = this.firstPort.slice();
    for (let index = 0; index < links.length; index++) {
      const { a, b } = links[index];
      const portA = nextPort[a]++;
      const portB = nextPort[b]++;
      this.attach(portA, a, portB, index);
      this.attach(portB, b, portA, index);
    }
  }

  private attach(port: number, node: number, peer: number, link: number): void {
    this.nodeOf[port] = node;
    this.peerOf[port] = peer;
    this.linkIndex[port] = link;
    this.rateBps[port] = this.topology.links[link].rateBps;
    this.delayPs[port] = this.topology.links[link].delayPs;
  }

  linkOf(port: number): Link {
    return this.topology.links[this.linkIndex[port]];
  }

  neighbourOf(port: number): number {
    return this.nodeOf[this.peerOf[port]];
  }

  isSwitch(node: number): boolean {
    return this.topology.nodes[node].isSwitch;
  }

  /** Whether the port is at either end of an NVLink. */
  isNvLink(port: number): boolean {
    const { nodes } = this.topology;
    return Boolean(nodes[this.nodeOf[port]].isNvSwitch || nodes[this.neighbourOf(port)].isNvSwitch);
  }

  portsOf(node: number): number[] {
    const ports: number[] = [];
    for (let port = this.firstPort[node]; port < this.firstPort[node + 1]; port++) ports.push(port);
    return ports;
  }

  /** By port: which of the cables between its two nodes it belongs to, from 0. */
  cableNumbers(): Int32Array {
    const cables = new Int32Array(this.portCount);
    const seen = new Int32Array(this.topology.nodes.length);
    for (let node = 0; node < seen.length; node++) {
      const [first, end] = [this.firstPort[node], this.firstPort[node + 1]];
      for (let port = first; port < end; port++) cables[port] = seen[this.neighbourOf(port)]++;
      for (let port = first; port < end; port++) seen[this.neighbourOf(port)] = 0;
    }
    return cables;
  }

  /** From a packet's last bit leaving the port until the far node can act on it. */
  latencyPs(port: number): number {
    return this.delayPs[port] + (this.topology.nodes[this.neighbourOf(port)].switchDelayPs ?? 0);
  }
}
