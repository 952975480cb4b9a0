import { InputError } from "../../base/settings/errors.js";
import { readFileHead } from "../text/files.js";

/** The first word that txt2bin writes. Its older versions write none, and begin with the number of ranks. */
const MAGIC_NUMBER = 4223n;

export function refuseCompiledGoal(file: string): void {
  const head = readFileHead(file, 8);
  if (!head || !(head.readBigUInt64LE() === MAGIC_NUMBER || (/\.bin$/i.test(file) && head[3] === 0))) return;
  const reason =
    "This is a compiled GOAL schedule (.bin), which cannot be read. Give the text that txt2bin made it from.";
  throw new InputError(reason, { file });
}
