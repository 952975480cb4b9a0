import type { Warn } from "../../base/settings/errors.js";
import { formatCount } from "../../base/settings/units.js";
import type { Place } from "./place.js";

/** For a message: "a, b, c and 5 more". */
export function someOf(names: readonly string[]): string {
  return names.slice(0, 3).join(", ") + (names.length > 3 ? ` and ${formatCount(names.length - 3)} more` : "");
}

/** Warns only at the first line of each topic. A message is its own topic unless one is given. */
export function onceEach(warn: Warn): (place: Place, message: string, topic?: string) => void {
  const topics = new Set<string>();
  return (place, message, topic = message) => {
    if (!topics.has(topic)) warn(place.note(message));
    topics.add(topic);
  };
}
