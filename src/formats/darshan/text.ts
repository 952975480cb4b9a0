/** What the texts of Darshan's two parsers share. */
import { InputError, type Warn } from "../../base/settings/errors.js";
import { LIMITS } from "../../base/settings/limits.js";
import { readFileHead } from "../text/files.js";
import { Lines } from "../text/lines.js";
import { readWhole } from "../text/values.js";

/** It follows eight bytes of version, in the byte order of the machine that wrote the log. */
const MAGIC_NUMBER = 6567223n;

export const HOW_TO_TRACE =
  "Run the job with DXT_ENABLE_IO_TRACE=1, then give the output of darshan-dxt-parser on its log.";

export function refuseBinaryDarshan(file: string): void {
  const head = readFileHead(file, 16);
  if (!head) return;
  const hasMagic = head.readBigUInt64LE(8) === MAGIC_NUMBER || head.readBigUInt64BE(8) === MAGIC_NUMBER;
  const isNamed = /\.darshan(?:_partial|\.gz|\.bz2)?$/i.test(file) && /[^\s -~]/.test(head.toString("latin1", 3));
  if (!hasMagic && !isNamed) return;
  const reason = "This is a binary Darshan log. Turn it into text first: darshan-dxt-parser LOG.darshan > LOG.dxt.txt";
  throw new InputError(reason, { file });
}

/** Gives comments too, as they hold data, and takes in those of the header. */
export class DarshanLines extends Lines {
  processes: number | undefined;
  /** Why the text holds less than the log does. */
  shortfall: InputError | undefined;

  constructor(
    file: string,
    text: string,
    private readonly warn: Warn,
  ) {
    super(file, text);
  }

  nextLine(): boolean {
    while (this.nextRaw()) {
      this.content = this.raw.trim();
      if (this.content[0] === "#") this.readHeader();
      if (this.content !== "") return true;
    }
    return false;
  }

  private readHeader(): void {
    const processes = /^#\s*nprocs:\s*(\S+)/i.exec(this.content)?.[1];
    if (processes !== undefined) {
      if (this.processes !== undefined) throw this.error("A second log begins here. Give each job a file of its own.");
      this.processes = readWhole(this, "nprocs", processes, 1, LIMITS.ioRanks);
    }
    const [, level, module] =
      /^#\s*\*(WARNING|ERROR)\*: The (\S+) module contains incomplete/i.exec(this.content) ?? [];
    if (level === undefined) return;
    const cause = `Darshan ran out of memory for ${module}`;
    if (level.toUpperCase() === "WARNING") this.warn(this.note(`${cause}, so some of the job's I/O is missing.`));
    else this.shortfall ??= this.error(`${cause}, and the parser stopped here. Run it with --show-incomplete.`);
  }
}
