import type { Routes } from "../../../routing/routes.js";
import { NONE } from "../../../topology/wiring.js";

/** `routes.portsToward`, but quick for a host with one way out. The two must be connected. */
export function portsToward(routes: Routes, node: number, host: number): readonly number[] {
  const only = routes.wiring.isSwitch(node) ? NONE : routes.wiring.onlyPortBetween(node, host);
  return only === NONE ? routes.portsToward(node, host) : [only];
}

/** The nodes that these ports lead to, in ascending order. */
export function nodesBeyond({ wiring }: Routes, ports: readonly number[]): number[] {
  return distinct(ports.map((port) => wiring.neighbourOf(port)));
}

export function distinct(values: number[]): number[] {
  return values.length === 1 ? values : [...new Set(values)].sort((a, b) => a - b);
}
