/** What is learnt while the ranks of a Chakra trace are read: its facts, its warnings, and what stops a replay. */
import { InputError, type Warn } from "../../base/settings/errors.js";
import { formatCount } from "../../base/settings/units.js";
import type { Collective } from "../../workloads/collectives/kinds.js";
import type { TraceFacts } from "../../workloads/ranks/schedule.js";

const CAVEATS = {
  dangling: "A dependency on a node that is not in the file is left out",
  control: "A control dependency that would close a cycle is left out",
  invalid: "A node of the invalid type takes no time, as in ASTRA-sim",
  untimed: "A node with neither a duration nor num_ops or tensor_size takes no time",
  priority: "comm_priority has no effect, as under ASTRA-sim's LIFO and FIFO policies",
  root: "The trace does not say which rank is a collective's root, so the first of its group is",
  metadata: "The process groups of a metadata node cannot be read, and are not used",
} as const;
export type Caveat = keyof typeof CAVEATS;

export class TraceNotes {
  readonly totals = {
    sends: 0,
    sendBytes: 0,
    collectives: 0,
    collectiveBytes: 0,
    receives: 0,
    receiveBytes: 0,
    computes: 0,
    computeUs: 0,
    computeFlop: 0,
    launchers: 0,
    nodes: 0,
    dependencies: 0,
    restoredDependencies: 0,
  };
  /** The settings that some node has taken. */
  readonly used = new Set<"defaultGroup" | "dimensions" | "memoryRate">();
  /** The first collective that runs among all ranks only because it names no group. */
  unnamed: { readonly file: string; readonly node: string } | undefined;
  /** The first reason why the trace cannot be replayed. */
  blocker: InputError | undefined;
  private readonly byCollective = new Map<Collective, { count: number; bytes: number }>();
  private readonly caveats = new Map<Caveat, { file: string; first: string; count: number }>();

  countCollective(kind: Collective | undefined, bytes: number): void {
    this.totals.collectives++;
    this.totals.collectiveBytes += bytes;
    if (kind === undefined) return;
    const total = this.byCollective.get(kind) ?? { count: 0, bytes: 0 };
    this.byCollective.set(kind, { count: total.count + 1, bytes: total.bytes + bytes });
  }

  /** Each kind becomes one warning, however many nodes it concerns. */
  note(caveat: Caveat, file: string, where: string): void {
    const known = this.caveats.get(caveat);
    if (known) known.count++;
    else this.caveats.set(caveat, { file, first: where, count: 1 });
  }

  block(reason: string, file: string): void {
    this.blocker ??= new InputError(reason, { file });
  }

  warn(warn: Warn): void {
    // A measured trace rounds its shortest calls down to zero, which is no surprise.
    if (this.totals.computeUs > 0 || this.totals.computeFlop > 0) this.caveats.delete("untimed");
    for (const [caveat, { file, first, count }] of this.caveats) {
      const others = count > 1 ? `, and ${formatCount(count - 1)} more in the trace` : "";
      warn(`${file}: ${CAVEATS[caveat]}: ${first}${others}.`);
    }
  }

  facts(): TraceFacts {
    const byKind = [...this.byCollective].flatMap(([kind, { count, bytes }]) => {
      const key = kind.replace(/-(.)/g, (_, letter: string) => letter.toUpperCase());
      return [
        [`${key}Count`, count],
        [`${key}Bytes`, bytes],
      ];
    });
    return { ...this.totals, ...Object.fromEntries(byKind) };
  }
}
