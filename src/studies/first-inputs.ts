// A receipt of the first release has no digest of its inputs alone, so the files and their dates must tell.
import { existsSync, readFileSync, statSync } from "node:fs";
import { dirname, join, relative, resolve, sep } from "node:path";
import { RECEIPT, storedJson } from "../runtime/folder-claim.js";
import { writeFileWhole } from "../runtime/output-folder.js";
import { FORMAT_VERSION } from "../simulation/scenario.js";
import type { Receipt } from "./run-folder.js";

const NOTES = ".kept-inputs.json";
/** Copying a folder gives its files new dates, about this far apart at most. */
const COPYING_MS = 60_000;
/** A file that was last written longer than this after it was made has been edited. */
const WRITING_MS = 1000;

interface Now {
  /** The digest of `files`. */
  readonly inputs: string;
  readonly paths: readonly (readonly [stored: string, inForce: string])[];
  readonly files: readonly string[];
}

/** Dates decide only once. The digest of the inputs that a run was kept with is then noted in the sweep's folder. */
export class FirstInputs {
  private readonly file: string;
  private readonly byKey: Record<string, string>;
  private hasNews = false;

  constructor(sweepFolder: string) {
    this.file = join(sweepFolder, NOTES);
    this.byKey = { ...storedJson<{ inputsByKey?: Record<string, string> }>(this.file)?.inputsByKey };
  }

  areSame(folder: string, receipt: Receipt, now: Now): boolean {
    if (now.files.length === 0) return true;
    if (receipt.key in this.byKey) return this.byKey[receipt.key] === now.inputs;
    if (!seemUnchanged(folder, receipt, now)) return false;
    this.byKey[receipt.key] = now.inputs;
    this.hasNews = true;
    return true;
  }

  save(): void {
    if (!this.hasNews) return;
    writeFileWhole(this.file, `${JSON.stringify({ formatVersion: FORMAT_VERSION, inputsByKey: this.byKey })}\n`);
  }
}

function seemUnchanged(folder: string, { bytesByFile }: Receipt, { paths, files }: Now): boolean {
  const madeMs = statSync(join(folder, RECEIPT)).mtimeMs;
  const bornMs = (name: string) => statSync(join(folder, name), { throwIfNoEntry: false })?.birthtimeMs ?? madeMs;
  // That release wrote absolute paths, and made a run's folder after its files. A copy makes the folder first.
  const mayBeCopies =
    paths.some(([stored, now]) => stored !== now) ||
    Object.keys(bytesByFile).every((name) => bornMs(name) >= bornMs("."));
  return files.every((file) => {
    const own = paths.find(([, now]) => now === file) ?? paths.find(([, now]) => file.startsWith(dirname(now) + sep));
    const original = own ? resolve(folder, own[0], relative(own[1], file)) : file;
    const then = existsSync(original) ? statSync(original) : undefined;
    if (then?.isFile() && then.mtimeMs <= madeMs) {
      return original === file || readFileSync(original).equals(readFileSync(file));
    }
    const { birthtimeMs, mtimeMs } = statSync(file);
    const isFreshCopy = birthtimeMs >= madeMs && mtimeMs < Math.min(birthtimeMs + WRITING_MS, madeMs + COPYING_MS);
    return mtimeMs <= madeMs || (mayBeCopies && isFreshCopy);
  });
}
