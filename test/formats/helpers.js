import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect } from "vitest";
import { readFlowFile } from "../../src/formats/flow-file.js";
import { InputError } from "../../src/settings/errors.js";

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

/** Ways to save a file of fields separated by spaces that leave its meaning alone. */
export const RESAVINGS = [
  ["CRLF", (text) => text.replaceAll("\n", "\r\n")],
  ["CR", (text) => text.replaceAll("\n", "\r")],
  ["a byte-order mark", (text) => `\ufeff${text}`],
  ["tabs", (text) => text.replaceAll(" ", "\t")],
  ["padding and empty lines", (text) => text.replaceAll(" ", "   ").replaceAll("\n", " \n\n  ")],
  ["comments", (text) => `# src dst rate delay error\n${text.replaceAll("\n", " # note\n")}`],
  ["a title", (text) => `Run 4 of the study\n2024 edition\n\n${text}`],
  ["lower case", (text) => text.toLowerCase()],
  ["no final newline", (text) => text.trimEnd()],
];

export const NS3_TOPOLOGY =
  "4 1 4\n1\n0 1 100Gbps 1000ns 0\n2 1 25Gbps 0.002ms 0.001\n3 1 1Gbps 1e-6 0\n3 1 1Gbps 1us 0\n";
export const NS3_FLOWS = "3\n0 1 3 100 1000000 2.000000709\n2 1 3 200 500 2\n0 1 3 100 64000 2.5\n";
export const CSV_FLOWS = "src,dst,size,start\n0,1,1MB,0\n2,3,2500,1.5us\n";
export const SIZES = "0 0\n1000 50\n3000 100\n";
export const MATRIX = `Nodes 8
Connections 4
Triggers 2
0->1 id 1 start 40.5 size 1000 send_done_trigger 7
2->3 id 2 trigger 7 size 2000 recv_done_trigger 9
4->5 id 3 start 0 size 3000 send_done_trigger 9
6->7 id 4 trigger 9 size 4000
trigger id 7 oneshot
trigger id 9 barrier count 2
`;
export const TOPO = `Nodes 12
Tiers 3
Podsize 6
Tier 0
Downlink_speed_Gbps 100
Radix_Down 2
Radix_Up 1
Oversubscribed 2
Downlink_Latency_ns 500
Tier 1
Downlink_speed_Gbps 100
Radix_Down 3
Radix_Up 6
Downlink_Latency_ns 1000
Switch_Latency_ns 300
Tier 2
Downlink_speed_Gbps 50
Radix_Down 4
Bundle 2
Downlink_Latency_ns 2000
`;
