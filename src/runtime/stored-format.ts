import { InputError } from "../base/settings/errors.js";
import { FORMAT_VERSION } from "../simulation/scenario.js";

/** A record in a folder of results, which the next command there reads. */
export interface Stored {
  readonly formatVersion: number;
}

/** What a later release stored would be taken for damage, and replaced. */
export function refuseLaterFormat(record: Stored | undefined, file: string): void {
  if (!record || !(record.formatVersion > FORMAT_VERSION)) return;
  const problem = `This has formatVersion ${record.formatVersion}, and needs a later fabricsim.`;
  throw new InputError(`${problem} Upgrade, or choose another folder with --out.`, { file });
}
