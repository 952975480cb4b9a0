import { expect, test } from "vitest";
import { readIoTrace } from "../../src/formats/darshan/trace.js";
import { inspectFile } from "../../src/formats/inspect.js";
import { expectRefusal, fromText, save } from "./helpers.js";
import { DXT } from "./machine-samples.js";

const read = fromText(readIoTrace);
const factsOf = (text) => inspectFile(save(text), () => {}).facts;
const bytesOf = ({ ranks }) => ranks.map(({ requests }) => [...requests.bytes]);

test("gives each rank its POSIX requests in order of start", () => {
  const trace = read(DXT);
  expect(bytesOf(trace)).toEqual([[8000], [], [1000, 4000, 2000], []]);
  expect(trace.ranks[2].requests).toMatchObject({
    isWrite: Uint8Array.of(1, 0, 1),
    file: Int32Array.of(0, 0, 0),
    offsetBytes: Float64Array.of(5e9, 100, 0),
    startPs: Float64Array.of(1e9, 3e9, 5e9),
    endPs: Float64Array.of(2e9, 4e9, 5e9),
  });
  expect([trace.machines, trace.ranks.map(({ machine }) => machine), trace.warnings]).toEqual([2, [0, 0, 1, 1], []]);
});

test("reads both forms of Lustre layout, and tells apart ids beyond 2^53", () => {
  expect(read(DXT).files).toEqual([
    [
      { fromBytes: 0, stripeBytes: 1048576, targets: [7] },
      { fromBytes: 4194304, stripeBytes: 2097152, targets: [9, 3] },
    ],
    [{ fromBytes: 0, stripeBytes: 4096, targets: [5, 6] }],
  ]);
});

test("uses MPI-IO where there is no POSIX, with or without offsets", () => {
  const trace = read(DXT.slice(DXT.lastIndexOf("# DXT, file_id")));
  expect([...trace.ranks[0].requests.offsetBytes]).toEqual([0, 3000]);
  expect([bytesOf(trace), trace.warnings]).toEqual([[[3000, 5000]], [expect.stringMatching(/MPI-IO are used/)]]);
});

test("leaves out node-local files, unless local disks are all there is", () => {
  const mixed = read(DXT.replace("fs_type: lustre", "fs_type: ext4"));
  expect([bytesOf(mixed), mixed.warnings]).toEqual([[[8000], [], [], []], [expect.stringMatching(/final.h5 \(ext4/)]]);
  const local = read(DXT.replaceAll("fs_type: lustre", "fs_type: ext4"));
  expect([bytesOf(local), local.warnings]).toEqual([bytesOf(read(DXT)), [expect.stringMatching(/as if they were/)]]);
  expect(() => read(DXT.replaceAll("fs_type: lustre", "fs_type: tmpfs"))).toThrow(/nothing crosses the network/);
});

test("text that lacks part of its log is inspected, but not replayed", () => {
  const cut = DXT.replace(/.*write 1.*/, "");
  expect(() => read(cut)).toThrow(/:4: .*declares 3.*has 2/);
  expect(factsOf(cut).sends).toBe(factsOf(DXT).sends - 1);
  expect(() => read(`${DXT}# *ERROR*: The DXT_POSIX module contains incomplete data!`)).toThrow(/--show-incomplete/);
});

test("warns of requests that Darshan did not record", () => {
  const partial = `${DXT}# *WARNING*: The DXT_POSIX module contains incomplete data!`;
  expect(read(partial).warnings).toEqual([expect.stringMatching(/out of memory for DXT_POSIX/)]);
});

test.each([
  ["2 write 1 0 2000", "2 write 1 0 -5", 13, /length/],
  ["0.0050 0.0050", "5ms 5ms", 13, /must be seconds/],
  ["2 write 1", "1 write 1", 13, /begins on line 4/],
  ["rank: 2", "rank: 4", 5, /from 0 to 3/],
  [" 0.0030 0.0040 [7] N/A", "", 14, /Expected module/],
  ["# DXT, rank: 0", "# nprocs: 1\n#", 17, /second log/],
])("refuses %s written as %s", (from, to, line, reason) =>
  expectRefusal(() => read(DXT.replace(from, to)), line, reason),
);

test("inspect counts a request as a send", () => {
  expect(factsOf(DXT)).toMatchObject({ format: "darshan-dxt", ranks: 4, sends: 4, sendBytes: 15_000, collectives: 0 });
});

test("totals can be inspected, but not replayed", () => {
  const row = (rank, counter, value) => `POSIX\t${rank}\t12\tPOSIX_${counter}\t${value}\t/gpfs/a b\t/gpfs\tgpfs\n`;
  const rows = row(-1, "WRITES", 3) + row(-1, "BYTES_WRITTEN", 6e9) + row(1, "READS", 1) + row(1, "BYTES_READ", 5);
  const sums = "total_POSIX_WRITES: 4\ntotal_POSIX_BYTES_WRITTEN: 6000000005\n";
  for (const body of [rows, sums, rows + sums]) {
    const text = `# darshan log version: 3.41\n# nprocs: 2\n${body}`;
    expect(factsOf(text)).toMatchObject({ format: "darshan-counters", ranks: 2, sends: 4, sendBytes: 6e9 + 5 });
    expect(() => read(text)).toThrow(/totals only.*DXT_ENABLE_IO_TRACE/);
  }
});

test("refuses a log without tracing, and a binary one in either byte order", () => {
  expect(() => read("# nprocs: 2\n# no DXT module data available")).toThrow(/no DXT requests.*DXT_ENABLE_IO_TRACE/);
  for (const write of ["writeBigUInt64LE", "writeBigUInt64BE"]) {
    const log = Buffer.alloc(64);
    log.write("3.41");
    log[write](6567223n, 8);
    expect(() => read(log)).toThrow(/binary Darshan log.*darshan-dxt-parser/);
    expect(() => factsOf(log)).toThrow(/binary Darshan log/);
  }
});
