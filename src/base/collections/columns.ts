/** The column itself if it has a place for `index`, and otherwise a longer copy. It must not be empty. */
export function withRoom<Column extends Int32Array | Float64Array>(column: Column, index: number): Column {
  if (index < column.length) return column;
  const larger = new (column.constructor as new (length: number) => Column)(2 * index);
  larger.set(column);
  return larger;
}

/** Rows of numbers, outside the JavaScript heap. */
export class Rows {
  values = new Float64Array(0);
  count = 0;

  constructor(private readonly width: number) {}

  /** Returns where the new row begins in `values`, which it may replace. */
  add(): number {
    const at = this.count++ * this.width;
    if (at === this.values.length) {
      const larger = new Float64Array(2 * at + this.width);
      larger.set(this.values);
      this.values = larger;
    }
    return at;
  }

  get filled(): Float64Array {
    return this.values.subarray(0, this.count * this.width);
  }
}
