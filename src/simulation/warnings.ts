import type { CongestionControlDefinition } from "../network/congestion-control.js";
import { quote } from "../settings/errors.js";
import { DEFAULT_ECN } from "./fabric-settings.js";
import type { Scenario } from "./scenario.js";

/** Combinations of settings that are allowed, but rarely meant. */
export function doubtsAbout(scenario: Scenario, congestionControls: readonly CongestionControlDefinition[]): string[] {
  const doubts = scenario.jobs.flatMap(({ transport }) => {
    const { pacing, congestion, ecn = scenario.fabric.ecn } = { ...scenario.transport, ...transport };
    const name = quote(congestion.kind);
    if (!pacing && congestion.window === "unlimited") {
      return `With neither pacing nor a window, congestion control ${name} has no effect.`;
    }
    // A recorded scenario spells out its thresholds, so they stay when its algorithm is changed.
    const own = congestionControls.find((definition) => definition.name === congestion.kind)?.ecn;
    const isUsual = ({ kmin, kmax, pmax }: NonNullable<typeof own>) =>
      ecn.kmin === kmin && ecn.kmax === kmax && ecn.pmax === pmax;
    const usual = [DEFAULT_ECN, ...congestionControls.flatMap((definition) => definition.ecn ?? [])];
    if (!ecn.enabled || isUsual(own ?? DEFAULT_ECN) || !usual.some(isUsual)) return [];
    return `The ECN thresholds are another algorithm's defaults. For those of ${name}, remove them: --set fabric.ecn=null`;
  });
  return [...new Set(doubts)];
}
