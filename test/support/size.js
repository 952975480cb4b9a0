import { inject } from "vitest";

/** `npm test` takes a sample of what `npm run test:long` takes in full. That runs every test file that imports this. */
export const sampleOrAll = (sample, all) => (inject("isLong") ? all : sample);
