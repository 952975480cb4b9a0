import type { Finding } from "../records.js";

/** A finding, and the slow flows that it explains. */
export interface Cause extends Finding {
  readonly flows: readonly number[];
}

/** Groups keep the order of their first members. */
export function groupBy<Item, Key>(items: Iterable<Item>, keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/** Heaviest first; equals keep their order. */
export function ranked<Item>(items: Iterable<Item>, weightOf: (item: Item) => number): Item[] {
  return Array.from(items, (item) => ({ item, weight: weightOf(item) }))
    .sort((a, b) => b.weight - a.weight)
    .map(({ item }) => item);
}

/** `flatMap` is ten times slower on a million flows. */
export function flowsOf(groups: readonly { readonly flows: readonly number[] }[]): number[] {
  const all: number[] = [];
  for (const { flows } of groups) for (let at = 0; at < flows.length; at++) all.push(flows[at]);
  return all;
}

/** Joins the sentences that apply. */
export function sentences(...parts: readonly (string | false)[]): string {
  return parts.filter(Boolean).join(" ");
}
