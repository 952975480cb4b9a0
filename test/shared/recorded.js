import { expect } from "vitest";
import { departuresFrom, readRecord } from "../../scripts/validation/record.js";

const record = readRecord();

/** Holds a comparison to its tolerances, and near the errors that `npm run validate` recorded for it. */
export function expectAsRecorded(table, result) {
  for (const [key, most] of Object.entries(result.tolerance)) {
    expect(Math.abs(result.error[key]), key).toBeLessThanOrEqual(most);
  }
  expect(departuresFrom(record[table][result.name], result)).toEqual([]);
}
