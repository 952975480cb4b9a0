/**
 * For each resource, the jobs that still need it. Job j has entries `firstEntry[j]` up to, but not including,
 * `firstEntry[j + 1]`, each naming one resource. Removing a job takes a step for each of its entries.
 */
export class Backlog {
  /** Resource r has `jobs[first[r]]` up to, but not including, `jobs[end[r]]`. */
  readonly first: Int32Array;
  readonly end: Int32Array;
  readonly jobs: Int32Array;
  /** Beside each of `jobs`, another resource that it needs, so that a scan can pass over most jobs without a cache miss. */
  readonly partners: Int32Array;
  private readonly entryAt: Int32Array;
  private readonly placeOf: Int32Array;

  /** Only the jobs in `order` are listed, and in that order. */
  constructor(
    resources: number,
    private readonly firstEntry: ArrayLike<number>,
    private readonly resourceOf: ArrayLike<number>,
    order: Iterable<number>,
  ) {
    this.first = new Int32Array(resources + 1);
    for (let entry = 0; entry < resourceOf.length; entry++) this.first[resourceOf[entry] + 1]++;
    for (let resource = 0; resource < resources; resource++) this.first[resource + 1] += this.first[resource];
    this.end = this.first.slice();
    this.jobs = new Int32Array(resourceOf.length);
    this.partners = new Int32Array(resourceOf.length);
    this.entryAt = new Int32Array(resourceOf.length);
    this.placeOf = new Int32Array(resourceOf.length);
    for (const job of order) {
      for (let entry = firstEntry[job]; entry < firstEntry[job + 1]; entry++) {
        this.put(job, entry, this.end[resourceOf[entry]]++);
      }
    }
  }

  remove(job: number): void {
    for (let entry = this.firstEntry[job]; entry < this.firstEntry[job + 1]; entry++) {
      const last = --this.end[this.resourceOf[entry]];
      this.put(this.jobs[last], this.entryAt[last], this.placeOf[entry]);
    }
  }

  private put(job: number, entry: number, place: number): void {
    this.jobs[place] = job;
    this.partners[place] = this.resourceOf[entry + 1 < this.firstEntry[job + 1] ? entry + 1 : this.firstEntry[job]];
    this.entryAt[place] = entry;
    this.placeOf[entry] = place;
  }
}
