import { closeSync, openSync, readSync, statSync } from "node:fs";
import { InputError } from "../settings/errors.js";

/** The first word that txt2bin writes. Its older versions write none, and begin with the number of ranks. */
const MAGIC_NUMBER = 4223n;

export function refuseCompiledGoal(file: string): void {
  const head = readFirstWord(file);
  if (!head || !(head.readBigUInt64LE() === MAGIC_NUMBER || (/\.bin$/i.test(file) && head[3] === 0))) return;
  const reason =
    "This is a compiled GOAL schedule (.bin), which cannot be read. Give the text that txt2bin made it from.";
  throw new InputError(reason, { file });
}

function readFirstWord(file: string): Buffer | undefined {
  try {
    if (!statSync(file).isFile()) return undefined;
    const head = Buffer.alloc(8);
    const descriptor = openSync(file, "r");
    const count = readSync(descriptor, head);
    closeSync(descriptor);
    return count === head.length ? head : undefined;
  } catch {
    // The reader that comes next says why the file cannot be read.
    return undefined;
  }
}
