import { closeSync, openSync, readFileSync, readSync, statSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { InputError } from "../../base/settings/errors.js";
import { LIMITS } from "../../base/settings/limits.js";
import { formatBytes } from "../../base/settings/units.js";

const REASONS = new Map([
  ["ENOENT", "There is no such file."],
  ["ENOTDIR", "There is no such file: part of the path is not a folder."],
  ["EACCES", "You have no permission to read this file."],
  ["ENAMETOOLONG", "This name is too long for a file."],
  ["ELOOP", "This path leads through a loop of symbolic links."],
  ["Z_DATA_ERROR", "The name ends in .gz, but this is not gzip data, or it is damaged."],
  ["Z_BUF_ERROR", "The gzip data is cut short."],
]);

/** UTF-8, or UTF-16 with a byte-order mark. `maxBytes` bounds a `.gz` file both packed and unpacked. */
export function readTextFile(path: string, maxBytes: number = LIMITS.fileBytes): string {
  return legacyHookDecode(readFileBytes(path, maxBytes));
}

let filesRead: Set<string> | undefined;

/** Also gives the files that `work` read, among them those that another file includes. */
export function notingReads<Result>(work: () => Result): [Result, string[]] {
  filesRead = new Set();
  try {
    return [work(), [...filesRead]];
  } finally {
    filesRead = undefined;
  }
}

/** A `.gz` file is unpacked; with `sniffGzip`, so is any other that starts as gzip data does. */
export function readFileBytes(file: string, maxBytes: number, { sniffGzip = false } = {}): Buffer {
  filesRead?.add(file);
  const namedGzip = /\.gz$/i.test(file);
  const tooLarge = `larger than the limit of ${formatBytes(maxBytes)}`;
  let reason: string;
  try {
    const stats = statSync(file);
    if (stats.isDirectory()) reason = "This is a folder, not a file.";
    else if (!stats.isFile()) reason = "This is a device or a pipe, not a regular file.";
    else if (stats.size > maxBytes) reason = `This file is ${tooLarge}.`;
    else {
      const bytes = readFileSync(file);
      const packed = namedGzip || (sniffGzip && bytes[0] === 0x1f && bytes[1] === 0x8b);
      return packed ? gunzipSync(bytes, { maxOutputLength: maxBytes }) : bytes;
    }
  } catch (error) {
    const { code = "", message } = error as NodeJS.ErrnoException;
    if (code === "ERR_BUFFER_TOO_LARGE") reason = `Unpacked, this file is ${tooLarge}.`;
    else if (code === "Z_DATA_ERROR" && !namedGzip) reason = "The gzip data is damaged.";
    else reason = REASONS.get(code) ?? `This file cannot be read: ${message}`;
  }
  throw new InputError(reason, { file });
}

/** The first bytes of a file, if it has so many. */
export function readFileHead(file: string, length: number): Buffer | undefined {
  try {
    if (!statSync(file).isFile()) return undefined;
    const head = Buffer.alloc(length);
    const descriptor = openSync(file, "r");
    const count = readSync(descriptor, head);
    closeSync(descriptor);
    return count === head.length ? head : undefined;
  } catch {
    // The reader that comes next says why the file cannot be read.
    return undefined;
  }
}
