// `npm test` takes a sample of the costliest tests. `npm run test:long` runs every file that imports this one in full.
import { inject, test } from "vitest";

export const sampleOrAll = (sample, all) => (inject("isLong") ? all : sample);

/** Of a table of cases, the sample is the first and every `step`-th after it. */
export const sampled = (step, cases) => cases.filter((_, at) => at % sampleOrAll(step, 1) === 0);

export function longTest(name, body) {
  if (inject("isLong")) test(name, body);
}
