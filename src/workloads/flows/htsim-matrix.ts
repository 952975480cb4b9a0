/** The parts of an htsim matrix whose meaning depends on the scenario. */
import { InputError, SettingError, type SettingPath } from "../../base/settings/errors.js";
import { PS_PER_US } from "../../base/settings/units.js";
import type { Wiring } from "../../topology/wiring.js";
import { type FailedLink, type FlowList, SUSPECT_START_US } from "../flow-list.js";

/** For a matrix whose unit is not given. */
export function checkMicroseconds({ startPs, line }: FlowList, path: SettingPath): void {
  const row = startPs.findIndex((atPs) => atPs >= SUSPECT_START_US * PS_PER_US);
  if (row < 0) return;
  const start = `line ${line[row]} of the matrix has start ${startPs[row] / PS_PER_US}`;
  const doubt = "htsim's generators write picoseconds, and its programs read microseconds or picoseconds";
  throw new SettingError(path, `is needed: ${start}, and ${doubt}. Expected us, ns, ps or ignored.`);
}

/** Finds the spine's end of the cable that a `failure` line cuts: the first to one of its cores. */
export function failedPorts(failures: readonly FailedLink[], wiring: Wiring, file: string): number[] {
  if (failures.length === 0) return [];
  const { nodes } = wiring.topology;
  const numbered = (prefix: string) =>
    nodes.flatMap(({ name, isSwitch }, node) => (isSwitch && new RegExp(`^${prefix}\\d+$`).test(name) ? [node] : []));
  const spines = numbered("spine");
  const cores = new Set(numbered("core"));
  return failures.map(({ tier, switchId, uplink, line }) => {
    const refuse = (problem: string) => new InputError(problem, { file, line });
    if (tier !== 1 || cores.size === 0 || spines.length === 0) {
      const meaning = "A failure line has a meaning only for the AGG switches of a fat tree of three tiers.";
      throw refuse(`${meaning} Delete it, and take the link down by the scenario's faults.`);
    }
    const spine = spines[switchId];
    if (spine === undefined) {
      throw refuse(`There is no AGG switch ${switchId}. Expected switch_id from 0 to ${spines.length - 1}.`);
    }
    const neighbours = new Set(wiring.portsOf(spine).map((port) => wiring.neighbourOf(port)));
    const above = [...neighbours].filter((node) => cores.has(node));
    if (uplink >= above.length) {
      throw refuse(`AGG switch ${switchId} has no link ${uplink}. Expected link_id from 0 to ${above.length - 1}.`);
    }
    return wiring.cablesBetween(spine, above[uplink])[0];
  });
}
