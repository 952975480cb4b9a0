import type { Wiring } from "../../topology/wiring.js";
import { clip } from "./reduce.js";

/** Names a port by the link that it sends on, with the cable's number where there are parallel ones. */
export function portNamer(wiring: Wiring): (port: number) => string {
  const { nodes } = wiring.topology;
  return (port) => {
    const [from, to] = [wiring.nodeOf[port], wiring.neighbourOf(port)];
    const cables = wiring.portsOf(from).filter((other) => wiring.neighbourOf(other) === to);
    const cable = cables.length > 1 ? ` (cable ${cables.indexOf(port)})` : "";
    return `${clip(nodes[from].name, 60)} → ${clip(nodes[to].name, 60)}${cable}`;
  };
}
