import { Count, Use } from "../aggregation/plan.js";
import { BIT_PS } from "../settings/units.js";
import type { Results } from "../simulation/results.js";
import { textCell } from "./csv.js";
import type { JobAggregation, MemoryRecord, MemorySummary } from "./records.js";
import { rounded, toUs } from "./statistics.js";

/** Null for a job that sums nothing in the network. */
export function jobAggregationOf({ model, aggregation, jobs }: Results, job: number): JobAggregation | null {
  const tenants = [...(model.aggregation?.tenants.entries() ?? [])].filter(([, tenant]) => tenant.job === job);
  if (!aggregation || tenants.length === 0) return null;
  const total = (field: Count, weight = (_workers: number) => 1) =>
    tenants.reduce(
      (sum, [id, { workers }]) => sum + weight(workers.length) * aggregation.byTenant[id * Count.Fields + field],
      0,
    );
  const fragments = total(Count.Fragments);
  const copies = total(Count.Fragments, (workers) => workers);
  const { job: own, startPs, endPs } = jobs[job];
  const share = (part: number, whole: number) => (whole > 0 ? rounded(Math.max(0, part) / whole) : 0);
  return {
    throughputGbps: share((total(Count.ResultBytes) * BIT_PS) / 1e9 / (own.ranks?.hosts.length ?? 1), endPs - startPs),
    fragments,
    inaShare: share(total(Count.InaFragments), fragments),
    summedInSwitches: share(copies - total(Count.Contributions), copies - fragments),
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

export function* memoryRecords({ model, memory }: Results): Iterable<MemoryRecord> {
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
