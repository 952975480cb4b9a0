/** The exit statuses of every command. */
export const enum Exit {
  Finished = 0,
  Fault = 1,
  BadInput = 2,
  Unfinished = 3,
  Interrupted = 130,
}

/**
 * Aborts on Ctrl-C, and on SIGTERM, which `timeout` and batch systems send. Repeats are absorbed, since they would end the
 * process before it has written its results: people press Ctrl-C twice, and npm passes on a signal that we have had already.
 */
export function abortOnInterrupt(): AbortSignal {
  const interrupt = new AbortController();
  for (const name of ["SIGINT", "SIGTERM"]) process.on(name, () => interrupt.abort());
  return interrupt.signal;
}
