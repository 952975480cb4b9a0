import { fstatSync, writeFileSync } from "node:fs";

const { stdout, stderr } = process;
const failures = new Map<NodeJS.WriteStream, unknown>();

function noteFailure(stream: NodeJS.WriteStream, error: unknown): void {
  // A reader that has seen enough, like `head`, is no reason to stop or to complain.
  if ((error as NodeJS.ErrnoException).code !== "EPIPE") failures.set(stream, error);
}

for (const stream of [stdout, stderr]) stream.on("error", (error) => noteFailure(stream, error));

/** Waits for slow readers. Resolves to false if some text could not be written, as on a full disk. */
export async function finishOutput(): Promise<boolean> {
  if (failures.has(stdout)) {
    const { writeError } = await import("../runtime/output-folder.js");
    tell(`error: ${(writeError(failures.get(stdout), "standard output") as Error).message}`);
  }
  const waiting = [stdout, stderr].filter((stream) => stream.writableLength > 0);
  await Promise.all(waiting.map((stream) => new Promise((resolve) => stream.write("", resolve))));
  return failures.size === 0;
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
    noteFailure(stdout, error);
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
