/** Ranking and summing. */

/** Heaviest first; equals keep their order. */
export function ranked<Item>(items: Iterable<Item>, weightOf: (item: Item) => number): Item[] {
  return Array.from(items, (item) => ({ item, weight: weightOf(item) }))
    .sort((a, b) => b.weight - a.weight)
    .map(({ item }) => item);
}

/** The indices of the largest values above 0, largest first. The lower index wins a tie. */
export function largest(values: ArrayLike<number>, wanted: number): number[] {
  const best: number[] = [];
  for (let index = 0; index < values.length; index++) {
    const value = values[index];
    if (!(value > (best.length < wanted ? 0 : values[best[wanted - 1]]))) continue;
    best.splice(best.findLastIndex((other) => values[other] >= value) + 1, 0, index);
    if (best.length > wanted) best.pop();
  }
  return best;
}

export function sumBy<Item>(items: readonly Item[], amountOf: (item: Item) => number): number {
  return items.reduce((sum, item) => sum + amountOf(item), 0);
}

export const meanOf = (values: readonly number[]): number => sumBy(values, Number) / values.length;

export function extent(values: Iterable<number>): [least: number, most: number] {
  let [least, most] = [Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY];
  for (const value of values) {
    least = Math.min(least, value);
    most = Math.max(most, value);
  }
  return [least, most];
}
