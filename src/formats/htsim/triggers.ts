import { getOrCreate } from "../../base/collections/maps.js";
import type { Warn } from "../../base/settings/errors.js";
import type { Trigger } from "../../workloads/flow-list.js";
import type { Place } from "../text/place.js";

interface Draft extends Trigger {
  kind: Trigger["kind"];
  count: number;
  readonly targets: number[];
  readonly onSent: number[];
  readonly onReceived: number[];
}

interface Entry {
  readonly trigger: Draft;
  /** Of its declaration, or until then of its first use. */
  line: number;
  isDeclared: boolean;
}

/** Collects the triggers of a connection matrix, which may be used before they are declared. */
export class TriggerTable {
  declaredCount = 0;
  private readonly entries = new Map<number, Entry>();
  private readonly chains: Trigger[] = [];

  constructor(private readonly place: Place) {}

  declare(id: number, kind: Trigger["kind"], count: number): void {
    const entry = this.entry(id);
    if (entry.isDeclared) throw this.place.error(`Trigger ${id} is already declared on line ${entry.line}. Keep one.`);
    entry.isDeclared = true;
    entry.line = this.place.line;
    entry.trigger.kind = kind;
    entry.trigger.count = count;
    this.declaredCount++;
  }

  use(id: number, role: "targets" | "onSent" | "onReceived", row: number): void {
    this.entry(id).trigger[role].push(row);
  }

  /** Makes flow `row` wait until the sender of flow `previousRow` is done. */
  chain(name: string, previousRow: number, row: number): void {
    this.chains.push({ name, kind: "barrier", count: 1, targets: [row], onSent: [previousRow], onReceived: [] });
  }

  finish(warn: Warn): Trigger[] {
    const entries = [...this.entries.values()];
    const undeclared = entries.find((entry) => !entry.isDeclared);
    if (undeclared) {
      const { name } = undeclared.trigger;
      throw this.place.error(
        `Trigger ${name} is not declared. Add a line such as "trigger id ${name} oneshot".`,
        undeclared.line,
      );
    }
    const report = (isFaulty: (trigger: Trigger) => boolean, fault: string): void => {
      const faulty = entries.filter(({ trigger }) => isFaulty(trigger));
      if (faulty.length === 0) return;
      const others = faulty.length > 1 ? ` The same holds for ${faulty.length - 1} more.` : "";
      warn(this.place.note(`Trigger ${faulty[0].trigger.name} ${fault}.${others}`, faulty[0].line));
    };
    report(({ targets }) => targets.length === 0, "has no flow waiting for it");
    report(
      (trigger) => trigger.targets.length > 0 && spareActivations(trigger) < 0,
      "is activated too few times, so flows that wait for it never start",
    );
    report(
      (trigger) => trigger.kind === "barrier" && spareActivations(trigger) > 0,
      "is activated again after it has fired, which has no effect",
    );
    return entries.map(({ trigger }): Trigger => trigger).concat(this.chains);
  }

  private entry(id: number): Entry {
    return getOrCreate(this.entries, id, () => {
      const trigger: Draft = { name: String(id), kind: "barrier", count: 1, targets: [], onSent: [], onReceived: [] };
      return { trigger, line: this.place.line, isDeclared: false };
    });
  }
}

function spareActivations({ kind, count, targets, onSent, onReceived }: Trigger): number {
  return onSent.length + onReceived.length - (kind === "barrier" ? count : targets.length);
}
