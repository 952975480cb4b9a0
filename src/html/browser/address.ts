/**
 * A figure's choices are kept in the address, after the #, so that they outlast Back and a reload. They are put back by working
 * the figure's own lists, so no address leads to a view that the lists could not.
 */

/** A choice can bring another on offer or displace it: a job offers a statistic, that hollow points, and those a scale. */
const PASSES = 4;

const addressed = () => new URLSearchParams(location.hash.slice(1));

/** Names outlast a page that is made again with other values, where places would not. A repeated name gets a number. */
export function keysOf(names: readonly string[]): string[] {
  const taken = new Set<string>();
  return names.map((name, place) => {
    const key = taken.has(name) ? `${name}~${place}` : name;
    taken.add(key);
    return key;
  });
}

function listsIn(figure: HTMLElement): Map<string, HTMLSelectElement> {
  const lists = [...figure.querySelectorAll("select")];
  return new Map(keysOf(lists.map((list) => list.ariaLabel ?? "")).map((key, place) => [key, lists[place]]));
}

/** Makes the choices that the address holds, as far as the figure offers them, and writes the reader's back to it. */
export function keepInAddress(figure: HTMLElement): void {
  const wanted = new Map(addressed());
  for (let pass = 0; pass < PASSES; pass++) {
    for (const [key, value] of wanted) {
      const list = listsIn(figure).get(key);
      if (!list || list.value === value || ![...list.options].some((option) => option.value === value)) continue;
      list.value = value;
      list.dispatchEvent(new Event("change"));
    }
  }

  let shown = listsIn(figure);
  // By the time that a change has bubbled up to here, the figure has been drawn again.
  figure.addEventListener("change", () => {
    const address = addressed();
    for (const key of shown.keys()) address.delete(key);
    shown = listsIn(figure);
    for (const [key, list] of shown) address.set(key, list.value);
    history.replaceState(null, "", `#${address}`);
  });
}
