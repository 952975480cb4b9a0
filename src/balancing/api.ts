/** All that a balancer may use. The built-in ones import nothing else from outside this folder. */
export {
  type BalancedFlow,
  type Balancer,
  type BalancerDefinition,
  type BalancerSupport,
  defineBalancer,
  type Feedback,
  type NextHops,
} from "../network/algorithms/balancer.js";
export { param, type Values } from "../settings/parameters.js";
export { BIT_PS } from "../settings/units.js";
