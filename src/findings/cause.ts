import type { Finding } from "../results/records.js";

/** A finding, and the slow flows that it explains. */
export interface Cause extends Finding {
  readonly flows: readonly number[];
}

/** `flatMap` is ten times slower on a million flows. */
export function flowsOf(groups: readonly { readonly flows: readonly number[] }[]): number[] {
  const all: number[] = [];
  for (const { flows } of groups) for (let at = 0; at < flows.length; at++) all.push(flows[at]);
  return all;
}
