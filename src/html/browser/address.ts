/**
 * A figure's choices are kept in the address, after the #, so that Back and a reload keep them. They are restored through
 * the figure's own lists, so no address leads to a view that the lists could not.
 */

/** One choice can change the options of the next: job, then statistic, then incomplete points, then scale. */
const PASSES = 4;

const addressed = () => new URLSearchParams(location.hash.slice(1));

/** Unlike positions, names stay valid when a page is made again with other values. A repeated name gets a number. */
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
