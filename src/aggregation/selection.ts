import type { AggregationSetup } from "./setup.js";

/** A range of one switch's slots that an INA job owns. */
export interface Region {
  readonly tenant: number;
  readonly base: number;
  readonly slots: number;
  /** How many of them its owner wants kept. The switch sets it. */
  head: number;
}

/** Chooses the INA jobs, and gives them regions. Every shard has a copy, which changes only between windows. */
export class Selection {
  /** By switch, in rising order. */
  readonly regions = new Map<number, Region[]>();
  readonly isIna: boolean[];
  /** The tenants that have not arrived, last first. */
  private readonly due: number[];
  private waiting: number[] = [];
  private hasChanged = false;

  constructor(private readonly setup: AggregationSetup) {
    const { tenants, switches, scheme } = setup;
    for (const node of switches) this.regions.set(node, []);
    this.isIna = tenants.map(() => scheme.chosen === "all" && scheme.mapping === "hashed");
    const needsRegions = scheme.chosen !== "none" && !this.isIna[0];
    this.due = needsRegions ? [...tenants.keys()].sort((a, b) => tenants[b].startPs - tenants[a].startPs) : [];
  }

  /** Takes in the tenants that start before `untilPs`, and hands out what memory is free. */
  update(untilPs: number): void {
    const { tenants } = this.setup;
    while (this.due.length > 0 && tenants[this.due[this.due.length - 1]].startPs < untilPs) {
      this.waiting.push(this.due.pop() as number);
      this.hasChanged = true;
    }
    if (!this.hasChanged) return;
    this.hasChanged = false;
    this.waiting.sort((a, b) => tenants[b].benefit - tenants[a].benefit || a - b);
    this.waiting = this.waiting.filter((tenant) => !this.allocate(tenant));
  }

  leave(tenant: number): void {
    this.hasChanged = true;
    this.waiting = this.waiting.filter((other) => other !== tenant);
    for (const node of this.setup.tenants[tenant].switches.keys()) {
      const regions = this.regions.get(node) as Region[];
      const at = regions.findIndex((region) => region.tenant === tenant);
      if (at >= 0) regions.splice(at, 1);
    }
  }

  /** The first gap that fits, in every one of its switches or in none. */
  private allocate(tenant: number): boolean {
    const { switches, regionSlots: slots } = this.setup.tenants[tenant];
    const places = [...switches.keys()].map((node) => {
      const regions = this.regions.get(node) as Region[];
      const endBefore = (at: number) => (at === 0 ? 0 : regions[at - 1].base + regions[at - 1].slots);
      let at = 0;
      while (at < regions.length && regions[at].base - endBefore(at) < slots) at++;
      return { regions, at, base: endBefore(at) };
    });
    if (places.some(({ base }) => base + slots > this.setup.slots)) return false;
    for (const { regions, at, base } of places) regions.splice(at, 0, { tenant, base, slots, head: 0 });
    this.isIna[tenant] = true;
    return true;
  }
}
