import { Count, Use } from "../aggregation/setup.js";
import { BIT_PS } from "../base/settings/units.js";
import type { Results } from "../simulation/results.js";
import { textCell } from "./csv.js";
import type { JobAggregation, MemorySummary, SwitchMemoryRecord } from "./records.js";
import { rounded, toUs } from "./statistics.js";

const share = (part: number, whole: number) => (whole > 0 ? rounded(Math.max(0, part) / whole) : 0);

/** The counts of one job's tenants, or of all. */
function countsOf({ model, aggregation }: Results, job?: number) {
  const tenants = model.aggregation?.tenants ?? [];
  const ids = [...tenants.keys()].filter((id) => job === undefined || tenants[id].job === job);
  if (!aggregation || ids.length === 0) return undefined;
  const count = (id: number, field: Count) => aggregation.byTenant[id * Count.Fields + field];
  const total = (field: Count) => ids.reduce((sum, id) => sum + count(id, field), 0);
  // A fragment of n workers takes n - 1 additions, and each packet that the server did not get stands for one.
  const copies = ids.reduce((sum, id) => sum + tenants[id].workers.length * count(id, Count.Fragments), 0);
  return { total, summedInSwitches: share(copies - total(Count.Contributions), copies - total(Count.Fragments)) };
}

/** The share of all jobs' additions that switches made. */
export const summedInSwitchesOf = (results: Results): number => countsOf(results)?.summedInSwitches ?? 0;

/** Null for a job that sums nothing in the network. */
export function jobAggregationOf(results: Results, job: number): JobAggregation | null {
  const counts = countsOf(results, job);
  if (!counts) return null;
  const { total, summedInSwitches } = counts;
  const fragments = total(Count.Fragments);
  const { job: own, startPs, endPs } = results.jobs[job];
  return {
    throughputGbps: share((total(Count.ResultBytes) * BIT_PS) / 1e9 / own.traffic.hosts.length, endPs - startPs),
    fragments,
    inaShare: share(total(Count.InaFragments), fragments),
    summedInSwitches,
    meanWindow: share(total(Count.WindowSum), fragments),
    collisions: total(Count.Collisions),
    evictions: total(Count.Evictions),
    borrowed: total(Count.Borrowed),
    misses: total(Count.Misses),
    checkedResults: total(Count.Checked),
  };
}

export function memorySummaryOf({ model, aggregation, startPs, endPs }: Results): MemorySummary | null {
  if (!model.aggregation || !aggregation) return null;
  const { slots, switches } = model.aggregation;
  const column = (field: Use) => switches.map((_, at) => aggregation.bySwitch[at * Use.Fields + field]);
  const total = (field: Use) => column(field).reduce((sum, own) => sum + own, 0);
  const allSlotPs = Math.max(1, slots * switches.length * (endPs - startPs));
  return {
    slots,
    switches: switches.length,
    meanUse: rounded(total(Use.SlotPs) / allSlotPs),
    peakSlots: column(Use.PeakSlots).reduce((most, own) => Math.max(most, own), 0),
    sumsPerSlotPerSecond: Math.round((1e12 * total(Use.Sums)) / allSlotPs),
    reclaimedSlots: total(Use.Reclaimed),
    occupiedSlots: total(Use.Occupied),
  };
}

export function* memoryRecords({ model, memory }: Results): Iterable<SwitchMemoryRecord> {
  const switches = model.aggregation?.switches ?? [];
  for (const [at, node] of switches.entries()) {
    for (let sample = 0; memory && sample < memory.count; sample++) {
      const first = 2 * (sample * switches.length + at);
      yield {
        switch: model.experiment.topology.nodes[node].name,
        timeUs: toUs(memory.fromPs + sample * memory.intervalPs),
        occupiedSlots: memory.values[first],
        borrowedSlots: memory.values[first + 1],
      };
    }
  }
}

export function* memoryCsv(results: Results): Iterable<string> {
  yield "switch,time_us,occupied_slots,borrowed_slots\n";
  for (const own of memoryRecords(results))
    yield `${textCell(own.switch)},${own.timeUs},${own.occupiedSlots},${own.borrowedSlots}\n`;
}
