/** Users' names and files can hold escape sequences, which a terminal would obey. */
function asText(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]/gu, "?");
}

export function print(text: string): void {
  process.stdout.write(`${asText(text)}\n`);
}

/** Messages go to standard error, so that standard output holds only results. */
export function tell(message: string): void {
  process.stderr.write(`${asText(message)}\n`);
}

export function warn(message: string): void {
  tell(`warning: ${message}`);
}

export const enum Exit {
  Finished = 0,
  Fault = 1,
  BadInput = 2,
  Unfinished = 3,
  Interrupted = 130,
}
