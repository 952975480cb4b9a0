/** All that a congestion control may use. The built-in ones import nothing else. */
export {
  type Ack,
  type CongestionControl,
  type CongestionControlDefinition,
  type Departure,
  defineCongestionControl,
  type FabricFacts,
  type FlowPath,
  type NetworkSupport,
  type Notification,
} from "../network/algorithms/congestion-control.js";
export type { PortControl, SwitchPacket, SwitchPort } from "../network/algorithms/port-control.js";
export { type Parameter, param, type Values } from "../settings/parameters.js";
export { BIT_PS } from "../settings/units.js";
export { RateBasedControl, rateParams } from "./rate-based.js";
