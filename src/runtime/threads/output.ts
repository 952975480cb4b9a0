export interface Output {
  readonly kind: "stdout" | "stderr";
  readonly chunk: string | Uint8Array;
}

/** Node holds a thread's output back until the thread is idle, so a plug-in's last lines would be lost when it is ended. */
export function forwardOutput(post: (output: Output) => void): void {
  for (const kind of ["stdout", "stderr"] as const) {
    process[kind]._writev = (writes, done) => {
      for (const { chunk } of writes) post({ kind, chunk });
      done();
    };
  }
}
