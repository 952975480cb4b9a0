import { hopsToHosts } from "../formats/machines/machine.js";
import { NONE, type Wiring } from "../topology/wiring.js";

/** Positions by node, from 0 to 1. */
export interface Layout {
  readonly x: Float64Array;
  readonly y: Float64Array;
  /** By node: hops to the nearest host. In rows, NVSwitches have a tier of their own, after all others. */
  readonly tierOf: Int32Array;
  /** The nodes of each tier, from left to right. It is empty for a ring. */
  readonly tiers: readonly (readonly number[])[];
}

const MAX_TIERS = 5;
/** How far NVSwitches lie below their GPUs. */
const NVLINK_ROWS = 0.6;

/** Rows, if every cable joins two neighbouring tiers as in a Clos network; otherwise a ring. */
export function layOut(wiring: Wiring): Layout {
  const { nodes, links } = wiring.topology;
  const tierOf = Int32Array.from(hopsToHosts(wiring.topology), (hops) => (Number.isFinite(hops) ? hops : 1));

  const positions = { x: new Float64Array(nodes.length), y: new Float64Array(nodes.length), tierOf };
  const tiered = tierOf.every((tier) => tier < MAX_TIERS) && links.every(({ a, b }) => tierOf[a] !== tierOf[b]);
  return tiered ? inRows(wiring, positions) : inRing(wiring, positions);
}

const neighboursOf = (wiring: Wiring, node: number): number[] =>
  wiring.portsOf(node).map((port) => wiring.neighbourOf(port));

/**
 * Leaves keep their order, and any other node sits near its neighbours, so that few cables cross. GPUs stay with their
 * server, whose NVSwitch is below them.
 */
function inRows(wiring: Wiring, layout: Omit<Layout, "tiers">): Layout {
  const { x, y, tierOf } = layout;
  const tiers: number[][] = [];
  const nvSwitches: number[] = [];
  tierOf.forEach((tier, node) => {
    if (wiring.isNvSwitch(node)) nvSwitches.push(node);
    else {
      tiers[tier] ??= [];
      tiers[tier].push(node);
    }
  });
  const hostRow = nvSwitches.length > 0 ? NVLINK_ROWS : 0;
  const line = (nodes: readonly number[], row: number) =>
    nodes.forEach((node, place) => {
      x[node] = (place + 0.5) / nodes.length;
      y[node] = row === 0 ? 0 : row / (tiers.length - 1 + hostRow);
    });
  line(nvSwitches, 0);
  for (const tier of [1, 0, 2, 3, 4].filter((index) => index < tiers.length)) {
    const anchorTier = tier === 0 ? 1 : tier - 1;
    for (const node of tier === 1 ? [] : tiers[tier]) {
      const anchors = neighboursOf(wiring, node).filter((other) => tierOf[other] === anchorTier);
      if (wiring.serverOf[node] !== NONE) x[node] = x[wiring.serverOf[node]];
      else x[node] = anchors.reduce((sum, other) => sum + x[other], 0) / Math.max(1, anchors.length);
    }
    tiers[tier].sort((a, b) => x[a] - x[b]);
    line(tiers[tier], tier + hostRow);
  }
  for (const node of nvSwitches) tierOf[node] = tiers.length;
  return { ...layout, tiers: nvSwitches.length > 0 ? [...tiers, nvSwitches] : tiers };
}

/** Switches in depth-first order, which keeps neighbours close, each with its hosts outside it. */
function inRing(wiring: Wiring, layout: Omit<Layout, "tiers">): Layout {
  const seen = new Uint8Array(layout.x.length);
  const groups: { hub: number; hosts: number[] }[] = [];
  const stack = [...seen.keys()].sort((a, b) => Number(wiring.isSwitch(a)) - Number(wiring.isSwitch(b)) || b - a);
  for (let hub = stack.pop(); hub !== undefined; hub = stack.pop()) {
    if (seen[hub]) continue;
    seen[hub] = 1;
    const fresh = [...new Set(neighboursOf(wiring, hub))].filter((node) => !seen[node]).sort((a, b) => b - a);
    const hosts = wiring.isSwitch(hub) ? fresh.filter((node) => !wiring.isSwitch(node)).reverse() : [];
    for (const host of hosts) seen[host] = 1;
    for (const node of fresh) stack.push(node);
    groups.push({ hub, hosts });
  }
  const place = (node: number, slot: number) => {
    const radius = wiring.isSwitch(node) ? 0.36 : 0.5;
    const angle = (2 * Math.PI * slot) / groups.length;
    layout.x[node] = 0.5 + radius * Math.sin(angle);
    layout.y[node] = 0.5 + radius * Math.cos(angle);
  };
  // Hosts fan out over at most an eighth of the ring, so that their cables stay outside it.
  const fanSlots = Math.min(0.9, groups.length / 8);
  groups.forEach(({ hub, hosts }, slot) => {
    place(hub, slot);
    for (const [index, host] of hosts.entries()) place(host, slot + fanSlots * ((index + 0.5) / hosts.length - 0.5));
  });
  return { ...layout, tiers: [] };
}
