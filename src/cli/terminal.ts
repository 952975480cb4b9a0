import { fstatSync, writeFileSync } from "node:fs";
import { writeError } from "../runtime/output-folder.js";

const { stdout, stderr } = process;
let isLost = false;

function onOutputError(error: unknown): void {
  // A reader that has seen enough, like `head`, is no reason to stop or to complain.
  if (isLost || (error as NodeJS.ErrnoException).code === "EPIPE") return;
  isLost = true;
  tell(`error: ${(writeError(error, "standard output") as Error).message}`);
}

stdout.on("error", onOutputError);
stderr.on("error", ({ code }: NodeJS.ErrnoException) => {
  isLost ||= code !== "EPIPE";
});

/** Whether some text could not be written, as on a full disk. */
export const outputWasLost = (): boolean => isLost;

/** Resolves when slow readers have taken all that was written. */
export async function drained(): Promise<void> {
  const waiting = [stdout, stderr].filter((stream) => stream.writableLength > 0);
  await Promise.all(waiting.map((stream) => new Promise((resolve) => stream.write("", resolve))));
}

/** Users' names and files can hold escape sequences, which a terminal would obey. */
function asLines(text: string): string {
  return `${text.replace(/[^\P{Cc}\n\t]/gu, "?")}\n`;
}

export function print(text: string): void {
  try {
    // Node's stream overlooks a short write to a file, which is how a disk fills.
    if (fstatSync(stdout.fd).isFile()) writeFileSync(stdout.fd, asLines(text));
    else stdout.write(asLines(text));
  } catch (error) {
    onOutputError(error);
  }
}

/** Messages go to standard error, so that standard output holds only results. */
export function tell(message: string): void {
  stderr.write(asLines(message));
}

export function warn(message: string): void {
  tell(`warning: ${message}`);
}

/** For commands of many runs, each of which would repeat the same warning. */
export function warningOnce(beforeWarning: () => void): (message: string) => void {
  const warned = new Set<string>();
  return (message) => {
    if (warned.has(message)) return;
    warned.add(message);
    beforeWarning();
    warn(message);
  };
}
