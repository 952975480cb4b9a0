import type { Topology } from "../topology/topology.js";
import { Wiring } from "../topology/wiring.js";
import { Routes } from "./routes.js";

/** An experiment is plain data, and cannot carry the routes that its exchanges were planned on. */
const known = new WeakMap<Topology, Routes>();

/** Those of the healthy fabric, computed once for a topology. */
export function routesOf(topology: Topology): Routes {
  const routes = known.get(topology) ?? new Routes(new Wiring(topology));
  known.set(topology, routes);
  return routes;
}
