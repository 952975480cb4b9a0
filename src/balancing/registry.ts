import type { BalancerDefinition } from "../network/balancer.js";
import ecmp from "./ecmp.js";

export const BALANCERS: readonly BalancerDefinition[] = [ecmp];
