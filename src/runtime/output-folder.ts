import {
  closeSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  openSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { InputError } from "../settings/errors.js";
import { refuseLaterFormat } from "./stored-format.js";

/** File names, and each one's text in pieces. */
export type Files = Record<string, Iterable<string>>;

const BATCH_CHARACTERS = 65_536;

const REASONS = new Map([
  ["EACCES", "you have no permission to write there"],
  ["EPERM", "you have no permission to write there"],
  ["EROFS", "the file system is read-only"],
  ["ENOTDIR", "part of the path is a file, not a folder"],
  ["EEXIST", "it is a file, not a folder"],
  ["EISDIR", "a folder is in the way"],
  ["ENOENT", "no folder can be made there"],
]);

const LACK_OF_ROOM = new Map([
  ["ENOSPC", "the disk is full"],
  ["EDQUOT", "your disk quota is used up"],
  ["EFBIG", "a file would pass the size limit"],
]);

/** The system refused a write, as on a full disk. Further writes to that place would fail too. */
export class WriteError extends InputError {}

/** A system call's error in the user's words. Any other error is returned as it is. */
export function writeError(error: unknown, shownAs: string): unknown {
  const { code = "", syscall, message } = error as NodeJS.ErrnoException;
  if (!syscall) return error;
  const remedy = LACK_OF_ROOM.has(code) ? "Make room, or write elsewhere." : "Name a place that you can write to.";
  const reason = LACK_OF_ROOM.get(code) ?? REASONS.get(code) ?? message;
  return new WriteError(`This cannot be written: ${reason}. ${remedy}`, { file: shownAs });
}

/** Runs `work` with a scratch folder inside `folder`, from which files can be moved into place in one step. */
function staging(folder: string, shownAs: string, work: (scratch: string) => void): void {
  let scratch: string | undefined;
  try {
    makeFolder(folder);
    scratch = mkdtempSync(join(folder, ".writing-"));
    work(scratch);
  } catch (error) {
    throw writeError(error, shownAs);
  } finally {
    if (scratch) rmSync(scratch, { recursive: true, force: true });
  }
}

/** Node's own recursive mkdir never returns for some paths that cannot be made, such as those under /proc. */
function makeFolder(folder: string): void {
  if (statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return;
  if (dirname(folder) !== folder) makeFolder(dirname(folder));
  try {
    mkdirSync(folder);
  } catch (error) {
    if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) throw error;
  }
}

function writePieces(path: string, pieces: Iterable<string>): void {
  const file = openSync(path, "w");
  try {
    let batch = "";
    for (const piece of pieces) {
      batch += piece;
      if (batch.length < BATCH_CHARACTERS) continue;
      writeFileSync(file, batch);
      batch = "";
    }
    writeFileSync(file, batch);
  } finally {
    closeSync(file);
  }
}

/** Replaces a file in one step, or leaves it as it was. Its text may come in pieces. */
export function writeFileWhole(path: string, text: Iterable<string>): void {
  writeFilesWhole(dirname(path), { [basename(path)]: typeof text === "string" ? [text] : text }, path);
}

/** Replaces files of one folder, but none until all have been written. */
export function writeFilesWhole(folder: string, files: Files, shownAs = folder): void {
  staging(folder, shownAs, (scratch) => {
    for (const [name, pieces] of Object.entries(files)) writePieces(join(scratch, name), pieces);
    for (const name of Object.keys(files)) renameSync(join(scratch, name), join(folder, name));
  });
}

/** A folder for results. New ones are written aside in full before any earlier one is touched. */
export class OutputFolder {
  /** Fails now, before any work is done, if `names` cannot be written or would replace one of `inputs`. */
  constructor(
    readonly path: string,
    names: readonly string[],
    inputs: readonly string[],
    /** It lists the other files, and is put in place last: a folder that has one holds a whole set of results. */
    private readonly indexName = "summary.json",
  ) {
    staging(path, path, () => {});
    const index = this.earlierIndex();
    refuseLaterFormat({ formatVersion: index.formatVersion ?? 0 }, join(path, indexName));
    const read = new Set(inputs.map((input) => realpathSync(input)));
    const earlier = this.earlierFiles(index);
    for (const name of names) {
      const file = join(path, name);
      if (!existsSync(file)) continue;
      if (statSync(file).isDirectory()) throw new InputError("A folder is in the way of this result.", { file });
      if (read.has(realpathSync(file)) && !(name === "scenario.yaml" && earlier.includes(name))) {
        throw new InputError("The results would replace this input. Choose another folder with --out.", { file });
      }
    }
  }

  /** `index` becomes the index file, with the list of files added. */
  write(index: object, files: Files): void {
    const names = Object.keys(files);
    staging(this.path, this.path, (scratch) => {
      for (const name of names) writePieces(join(scratch, name), files[name]);
      writePieces(join(scratch, this.indexName), [`${JSON.stringify({ ...index, files: names }, null, 2)}\n`]);
      const stale = this.earlierFiles().filter((name) => !names.includes(name));
      for (const name of [this.indexName, ...stale]) rmSync(join(this.path, name), { force: true });
      for (const name of [...names, this.indexName]) renameSync(join(scratch, name), join(this.path, name));
    });
  }

  /** Only what an earlier run listed is ever removed: the folder may hold the user's own files too. */
  private earlierFiles({ formatVersion, files } = this.earlierIndex()): string[] {
    return formatVersion && Array.isArray(files)
      ? files.filter((name) => typeof name === "string" && /^\w[\w.-]*$/.test(name))
      : [];
  }

  /** It is empty where there is no index, or the file of that name is no JSON. */
  private earlierIndex(): { formatVersion?: number; files?: unknown } {
    try {
      return JSON.parse(readFileSync(join(this.path, this.indexName), "utf8")) ?? {};
    } catch {
      return {};
    }
  }
}
