/** One rank's file requests in columns, in order of their start. */
export interface RankRequests {
  readonly count: number;
  readonly isWrite: Uint8Array;
  /** An index into the trace's `files`. */
  readonly file: Int32Array;
  readonly offsetBytes: Float64Array;
  readonly bytes: Float64Array;
  /** As recorded, from the start of the job. */
  readonly startPs: Float64Array;
  readonly endPs: Float64Array;
}

/** From `fromBytes` on, stripe i of a file lies on `targets[i mod targets.length]`. */
export interface Layout {
  readonly fromBytes: number;
  readonly stripeBytes: number;
  readonly targets: readonly number[];
}

/** What the ranks of a job read and wrote over the network. It is plain data. */
export interface IoTrace {
  /** By rank, those without requests too. `machine` numbers the trace's hosts from 0, in order of their lowest rank. */
  readonly ranks: readonly { readonly machine: number; readonly requests: RankRequests }[];
  readonly machines: number;
  /** Each file's layouts in rising order; none where the trace does not say. */
  readonly files: readonly (readonly Layout[])[];
}
