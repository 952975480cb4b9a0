/** What lies behind the library's checked scenarios. It is apart so that the published types do not refer to it. */

import { InputError } from "../base/settings/errors.js";
import type { ScenarioSource } from "../formats/scenario-file.js";
import type { Model } from "../simulation/model.js";
import type { Checked } from "./load.js";

interface Prepared {
  readonly source: ScenarioSource;
  readonly checked: Checked;
  readonly model: Model;
  used: boolean;
}

export const prepared = new WeakMap<object, Prepared>();

/** `user` names the function that was given the scenario. */
export function preparedFor(user: string, scenario: object): Prepared {
  const known = prepared.get(scenario);
  if (!known) throw new InputError(`${user} needs the awaited result of checkScenario or loadScenario.`);
  return known;
}
