/**
 * Rows of numbers at equal intervals: row k is of the moment `fromPs + k * intervalPs`. When it is full, it drops every
 * second row and doubles its interval, so memory is the same however long the run.
 */
export class Samples {
  private readonly values: Float64Array;
  private count = 0;

  constructor(
    public fromPs: number,
    private readonly toPs: number,
    public intervalPs: number,
    private readonly width: number,
    private readonly capacity: number,
  ) {
    this.values = new Float64Array(width * capacity);
  }

  get nextPs(): number {
    return this.fromPs + this.count * this.intervalPs;
  }

  fillUntil(lastPs: number, row: Float64Array): void {
    while (this.nextPs <= Math.min(lastPs, this.toPs)) this.append(row);
  }

  append(row: Float64Array): void {
    const { values, width } = this;
    if (this.count === this.capacity) {
      const fallsOnNewGrid = this.count % 2 === 0;
      this.count = Math.ceil(this.count / 2);
      this.intervalPs *= 2;
      for (let k = 1; k < this.count; k++) values.copyWithin(k * width, 2 * k * width, (2 * k + 1) * width);
      if (!fallsOnNewGrid) return;
    }
    values.set(row, this.count++ * width);
  }

  until(endPs: number): SampleTable {
    const { fromPs, intervalPs } = this;
    const count = Math.max(0, Math.min(this.count, Math.floor((endPs - fromPs) / intervalPs) + 1));
    return { fromPs, intervalPs, count, values: this.values.subarray(0, count * this.width) };
  }
}

export interface SampleTable {
  readonly fromPs: number;
  readonly intervalPs: number;
  readonly count: number;
  readonly values: Float64Array;
}

/** Every port and job over time, in equal bins. The last bin ends with the run. */
export interface Timeline {
  readonly startPs: number;
  readonly binPs: number;
  readonly bins: number;
  /** `[bin * ports + port]` */
  readonly peakQueueBytes: Float32Array;
  readonly pausedPs: Float32Array;
  /** `[bin * jobs + job]` */
  readonly deliveredBytes: Float64Array;
}
