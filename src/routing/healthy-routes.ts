import { getOrCreate } from "../base/collections/maps.js";
import type { Topology } from "../topology/topology.js";
import { Wiring } from "../topology/wiring.js";
import { Routes } from "./routes.js";

/** An experiment is plain data, and cannot carry the routes that its exchanges were planned on. */
const known = new WeakMap<Topology, Routes>();

/** Those of the healthy fabric, computed once for a topology. */
export const routesOf = (topology: Topology) => getOrCreate(known, topology, () => new Routes(new Wiring(topology)));
