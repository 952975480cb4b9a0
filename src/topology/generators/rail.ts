import { type Link, type Node, NV_SWITCH, type Topology } from "../topology.js";

type Cable = Pick<Link, "rateBps" | "delayPs">;

/** GPU servers under a rail-optimised leaf-spine network. */
export interface Rail {
  readonly servers: number;
  readonly gpusPerServer: number;
  readonly serversPerLeaf: number;
  readonly spines: number;
  readonly nic: Cable;
  readonly uplink: Cable;
  readonly nvLink: Cable;
}

export function countRail(rail: Rail): { hosts: number; switches: number; links: number } {
  const hosts = rail.servers * rail.gpusPerServer;
  const leaves = countLeaves(rail);
  return { hosts, switches: leaves + rail.spines + rail.servers, links: 2 * hosts + leaves * rail.spines };
}

function countLeaves({ servers, serversPerLeaf, gpusPerServer }: Rail): number {
  return Math.ceil(servers / serversPerLeaf) * gpusPerServer;
}

/** GPU g of the servers of group n joins leaf `n * gpusPerServer + g`. */
export function buildRail(rail: Rail): Topology {
  const { servers, gpusPerServer, serversPerLeaf, spines } = rail;
  const nodes: Node[] = [];
  const links: Link[] = [];
  const addNodes = (prefix: string, count: number, kind: Omit<Node, "name">): number => {
    for (let i = 0; i < count; i++) nodes.push({ name: prefix + i, ...kind });
    return nodes.length - count;
  };
  const join = (a: number, b: number, { rateBps, delayPs }: Cable) => links.push({ a, b, rateBps, delayPs, loss: 0 });

  addNodes("host", servers * gpusPerServer, { isSwitch: false });
  const firstLeaf = addNodes("leaf", countLeaves(rail), { isSwitch: true });
  const firstSpine = addNodes("spine", spines, { isSwitch: true });
  const firstNvSwitch = addNodes("nvswitch", servers, NV_SWITCH);

  for (let host = 0; host < firstLeaf; host++) {
    const server = Math.floor(host / gpusPerServer);
    const group = Math.floor(server / serversPerLeaf);
    join(host, firstLeaf + group * gpusPerServer + (host % gpusPerServer), rail.nic);
    join(host, firstNvSwitch + server, rail.nvLink);
  }
  for (let leaf = firstLeaf; leaf < firstSpine; leaf++) {
    for (let spine = firstSpine; spine < firstNvSwitch; spine++) join(leaf, spine, rail.uplink);
  }
  return { nodes, links };
}
