import { BALANCERS } from "../balancing/registry.js";
import { CONGESTION_CONTROLS } from "../congestion/registry.js";
import type { Algorithms } from "../transport/algorithms.js";

export const BUILT_IN: Algorithms = { congestion: CONGESTION_CONTROLS, balancing: BALANCERS };
