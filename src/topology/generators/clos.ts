import type { Link, Node, Topology } from "../topology.js";

/** The cables from one tier of switches down to the tier below. */
export interface Tier {
  readonly rateBps: number;
  readonly delayPs: number;
  /** Cables to each neighbour below. */
  readonly parallelLinks: number;
  readonly switchDelayPs?: number;
}

/** A folded Clos network of one to three tiers. A star has no spines, and a leaf-spine has no cores. */
export interface Clos {
  readonly pods: number;
  readonly leavesPerPod: number;
  readonly hostsPerLeaf: number;
  readonly spinesPerPod: number;
  readonly coresPerSpine: number;
  /** Leaves, then spines, then cores. */
  readonly tiers: readonly Tier[];
}

export function countClos(clos: Clos): { hosts: number; switches: number; links: number } {
  const leaves = clos.pods * clos.leavesPerPod;
  const spines = clos.pods * clos.spinesPerPod;
  const hosts = leaves * clos.hostsPerLeaf;
  const pairs = [hosts, leaves * clos.spinesPerPod, spines * clos.coresPerSpine];
  return {
    hosts,
    switches: leaves + spines + clos.spinesPerPod * clos.coresPerSpine,
    links: clos.tiers.reduce((sum, tier, level) => sum + pairs[level] * tier.parallelLinks, 0),
  };
}

/** Spine j of every pod joins cores j, j + A, j + 2A and so on, where A is the number of spines in a pod. */
export function buildClos(clos: Clos): Topology {
  const { pods, leavesPerPod, hostsPerLeaf, spinesPerPod, coresPerSpine, tiers } = clos;
  const nodes: Node[] = [];
  const links: Link[] = [];
  const addNodes = (prefix: string, count: number, tier?: Tier): number => {
    const isSwitch = tier !== undefined;
    for (let i = 0; i < count; i++) nodes.push({ name: prefix + i, isSwitch, switchDelayPs: tier?.switchDelayPs });
    return nodes.length - count;
  };
  const join = (a: number, b: number, { rateBps, delayPs, parallelLinks }: Tier): void => {
    for (let i = 0; i < parallelLinks; i++) links.push({ a, b, rateBps, delayPs, loss: 0 });
  };

  const leaves = pods * leavesPerPod;
  const spines = pods * spinesPerPod;
  addNodes("host", leaves * hostsPerLeaf);
  const firstLeaf = addNodes("leaf", leaves, tiers[0]);
  const firstSpine = addNodes("spine", spines, tiers[1]);
  const firstCore = addNodes("core", spinesPerPod * coresPerSpine, tiers[2]);

  for (let host = 0; host < firstLeaf; host++) join(host, firstLeaf + Math.floor(host / hostsPerLeaf), tiers[0]);
  for (let leaf = 0; leaf < leaves; leaf++) {
    const podSpine = firstSpine + Math.floor(leaf / leavesPerPod) * spinesPerPod;
    for (let j = 0; j < spinesPerPod; j++) join(firstLeaf + leaf, podSpine + j, tiers[1]);
  }
  for (let spine = 0; spine < spines; spine++) {
    for (let i = 0; i < coresPerSpine; i++) {
      join(firstSpine + spine, firstCore + (spine % spinesPerPod) + i * spinesPerPod, tiers[2]);
    }
  }
  return { nodes, links };
}
