import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect } from "vitest";
import { InputError } from "../../src/base/settings/errors.js";
import { readFlowFile } from "../../src/formats/flow-file.js";

export const folder = mkdtempSync(join(tmpdir(), "fabricsim-formats-"));
afterAll(() => rmSync(folder, { recursive: true }));

let saved = 0;

export function save(content, name = "input") {
  const path = join(folder, `${saved++}-${name}`);
  writeFileSync(path, content);
  return path;
}

/** Turns `reader(path, warn)` into a function of the file's text. Warnings lose the path before the line number. */
export function fromText(reader) {
  return (text) => {
    const path = save(text);
    const warnings = [];
    return { ...reader(path, (message) => warnings.push(message.replace(`${path}:`, ""))), warnings };
  };
}

export function readFlows(text, startUnit = "us") {
  const file = fromText((path, warn) => readFlowFile(path, startUnit, warn))(text);
  const { count, src, dst, bytes, startPs } = file.flows;
  return { ...file, rows: Array.from({ length: count }, (_, i) => [src[i], dst[i], bytes[i], startPs[i]]) };
}

export function expectRefusal(read, line, reason) {
  let error;
  try {
    read();
  } catch (caught) {
    error = caught;
  }
  expect(error).toBeInstanceOf(InputError);
  expect(error.reason).toMatch(reason);
  expect(error.location).toEqual({ file: expect.stringContaining(folder), line });
}
