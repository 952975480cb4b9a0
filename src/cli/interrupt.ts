/**
 * Aborts on any of these signals. Repeats are absorbed, since they would end the process before it has written its
 * results: people press Ctrl-C twice, and npm and `timeout` pass on a signal that the process has had already.
 */
export function abortOn(...signals: readonly NodeJS.Signals[]): AbortSignal {
  const interrupt = new AbortController();
  for (const name of signals) process.on(name, () => interrupt.abort());
  return interrupt.signal;
}
