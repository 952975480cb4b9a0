import ln from "@stdlib/math-base-special-ln";
import type { RandomStream } from "../../base/random.js";
import { BIT_PS } from "../../base/settings/units.js";
import { type FlowList, FlowListBuilder } from "../flow-list.js";
import { meanBytes, type SizeDistribution, sizeAt } from "./size-distribution.js";

/** Every host sends one flow and receives one, never its own. All such pairings are equally likely. */
export function permutation(hosts: readonly number[], bytes: number, random: RandomStream): FlowList {
  const receivers = [...hosts];
  do random.shuffle(receivers);
  while (receivers.some((receiver, rank) => receiver === hosts[rank]));
  const flows = new FlowListBuilder();
  for (const [rank, host] of hosts.entries()) flows.add(host, receivers[rank], bytes, 0);
  return flows.finish();
}

/** Every other host sends to the first. */
export function incast(hosts: readonly number[], bytes: number): FlowList {
  const flows = new FlowListBuilder();
  for (const host of hosts.slice(1)) flows.add(host, hosts[0], bytes, 0);
  return flows.finish();
}

export interface PoissonTraffic {
  readonly sizes: SizeDistribution;
  /** Payload offered by all hosts together. */
  readonly offeredBps: number;
  readonly durationPs: number;
  readonly fanIn: number;
}

export function expectedFlows({ sizes, offeredBps, durationPs }: PoissonTraffic): number {
  return (offeredBps * durationPs) / (Math.max(1, meanBytes(sizes)) * BIT_PS);
}

/** Each arrival picks one receiver and `fanIn` other hosts to send to it, each with a size of its own. */
export function poisson(hosts: readonly number[], traffic: PoissonTraffic, random: RandomStream): FlowList {
  const { sizes, durationPs, fanIn } = traffic;
  const meanGapPs = (durationPs * fanIn) / expectedFlows(traffic);
  const gapPs = () => -meanGapPs * ln(1 - random.uniform());
  const deck = [...hosts];
  const flows = new FlowListBuilder();
  for (let atPs = gapPs(); atPs < durationPs; atPs += gapPs()) {
    for (let dealt = 0; dealt <= fanIn; dealt++) {
      const pick = dealt + random.below(deck.length - dealt);
      const host = deck[pick];
      deck[pick] = deck[dealt];
      deck[dealt] = host;
      if (dealt > 0) flows.add(host, deck[0], sizeAt(sizes, random.uniform()), Math.floor(atPs));
    }
  }
  return flows.finish();
}
