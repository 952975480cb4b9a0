import type { Model } from "./model.js";
import { doubtsAboutRoutes } from "./route-warnings.js";

/** Combinations of settings that are allowed, but rarely meant. */
export function doubtsAbout(model: Model): string[] {
  return [...new Set([...doubtsAboutCredits(model), ...doubtsAboutRoutes(model)])];
}

function doubtsAboutCredits({ buffer }: Model): string[] {
  const leastShare = buffer.credits?.leastShare ?? 1;
  if (leastShare === 1) return [];
  return [
    `Credits take longer to return than a buffer takes to fill, so a lane gets as little as ${Math.floor(100 * leastShare)}% of its link. Use larger buffers or shorter links.`,
  ];
}
