import { SettingError, type SettingPath } from "../base/settings/errors.js";
import type { HostNames } from "./host-names.js";
import type { LinkName } from "./host-settings.js";
import type { Wiring } from "./wiring.js";

/** The first node's ports. */
export function portsOfLink(name: LinkName, wiring: Wiring, names: HostNames, path: SettingPath): number[] {
  const [from, to] = [names.nodeAt(name[0], path), names.nodeAt(name[1], path)];
  const { nodes } = wiring.topology;
  const cables = wiring.cablesBetween(from, to);
  if (cables.length === 0) {
    const near = [...new Set(wiring.portsOf(from).map((port) => nodes[wiring.neighbourOf(port)].name))];
    const shown = near.length > 8 ? [...near.slice(0, 4), "...", ...near.slice(-3)] : near;
    throw new SettingError(
      path,
      `no cable joins ${nodes[from].name} to ${nodes[to].name}. It has cables to ${shown.join(", ")}.`,
    );
  }
  if (name[2] === undefined) return cables;
  if (cables[name[2]] !== undefined) return [cables[name[2]]];
  throw new SettingError(path, `there is no cable ${name[2]}. Their cables are 0 to ${cables.length - 1}.`);
}
