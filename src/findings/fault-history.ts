import { countUpTo } from "../base/collections/sorted.js";
import type { Results } from "../simulation/results.js";
import { type Fault, faultsByPort, linkStateAt } from "../topology/faults/faults.js";
import type { Link } from "../topology/topology.js";

/** A link can flap without end, so only so many changes are followed: of all links together, but at least of each. */
const STEPS_IN_ALL = 100_000;
const STEPS_EACH = 64;

type Ailment = "down" | "slow" | "lossy";

/** A time for which a fault held a link in one state. It may begin before the first flow, and ends with the run. */
export interface Spell {
  readonly ailment: Ailment;
  readonly fromPs: number;
  readonly untilPs: number;
  /** 0 while it is down. */
  readonly rateBps: number;
  readonly loss: number;
}

export const isDown = ({ ailment }: Spell): boolean => ailment === "down";

/** What faults that name a link did to one direction of it during the run. */
export class LinkHistory {
  readonly spells: Spell[] = [];
  /** How far `spells` reach. Later, the link is taken to go on as it did on average. */
  readonly knownUntilPs: number;
  private readonly startsPs: number[];
  /** By spell: the sending time at the full rate that earlier spells took away. */
  private readonly lostBeforePs = [0];

  constructor(
    private readonly link: Link,
    faults: readonly Fault[],
    { startPs, endPs }: Results,
    steps: number,
  ) {
    let atPs = startPs;
    for (let step = 0; step < steps && atPs < endPs; step++) {
      const { down, rateBps, loss, fromPs, untilPs } = linkStateAt(link, faults, atPs);
      const ailment = down ? "down" : rateBps < link.rateBps ? "slow" : loss > link.loss ? "lossy" : undefined;
      atPs = Math.min(untilPs, endPs);
      if (ailment) this.add({ ailment, fromPs, untilPs: atPs, rateBps: down ? 0 : rateBps, loss: down ? 1 : loss });
    }
    this.knownUntilPs = atPs;
    this.startsPs = this.spells.map(({ fromPs }) => fromPs);
    for (const [at, spell] of this.spells.entries()) {
      this.lostBeforePs.push(this.lostBeforePs[at] + this.lostInPs(spell, spell.untilPs));
    }
  }

  /** The sending time at the full rate that faults took away in a period. */
  lostPs(fromPs: number, toPs: number): number {
    return this.lostUntilPs(toPs) - this.lostUntilPs(fromPs);
  }

  /** The first spell in a period that passes `test`. */
  spellIn(fromPs: number, toPs: number, test: (spell: Spell) => boolean): Spell | undefined {
    const { spells } = this;
    for (let at = Math.max(0, countUpTo(this.startsPs, fromPs) - 1); at < spells.length; at++) {
      if (spells[at].fromPs >= toPs) return undefined;
      if (spells[at].untilPs > fromPs && test(spells[at])) return spells[at];
    }
    return toPs > this.knownUntilPs ? spells.findLast(test) : undefined;
  }

  private add(spell: Spell): void {
    const last = this.spells.at(-1);
    if (last?.untilPs === spell.fromPs && last.rateBps === spell.rateBps && last.loss === spell.loss) {
      this.spells[this.spells.length - 1] = { ...last, untilPs: spell.untilPs };
    } else this.spells.push(spell);
  }

  private lostInPs({ fromPs, untilPs, rateBps }: Spell, byPs: number): number {
    return (Math.min(byPs, untilPs) - fromPs) * (1 - rateBps / this.link.rateBps);
  }

  private lostUntilPs(atPs: number): number {
    const at = countUpTo(this.startsPs, atPs) - 1;
    if (at < 0) return 0;
    const lostPs = this.lostBeforePs[at] + this.lostInPs(this.spells[at], atPs);
    const [firstPs] = this.startsPs;
    return lostPs * Math.max(1, (atPs - firstPs) / (this.knownUntilPs - firstPs));
  }
}

/** By port, in rising order: the links that some fault changed during the run. */
export type FaultHistory = ReadonlyMap<number, LinkHistory>;

export function faultHistoryOf(results: Results, faults = results.model.faults): FaultHistory {
  const { routes } = results.model;
  const named = faults.filter(({ ports }) => ports !== undefined);
  const byPort = [...faultsByPort(named, routes.wiring)].sort(([a], [b]) => a - b);
  const steps = Math.max(STEPS_EACH, STEPS_IN_ALL / byPort.length);
  return new Map(
    byPort
      .map(([port, own]) => [port, new LinkHistory(routes.wiring.linkOf(port), own, results, steps)] as const)
      .filter(([, { spells }]) => spells.length > 0),
  );
}
