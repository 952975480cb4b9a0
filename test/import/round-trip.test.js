import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CLI } from "../support/cli.js";
import { configWith, FLOWS, folderOf, TOPOLOGY } from "./helpers.js";

/** Runs the commands in a folder of these files. Returns the last exit status and a reader of the results' lines. */
function runCommands(files, ...commands) {
  const cwd = folderOf(files);
  const run = (command) => spawnSync(process.execPath, [CLI, ...command.split(" ")], { cwd }).status;
  const lines = (name) => readFileSync(join(cwd, "out", name), "utf8").match(/.+/g) ?? [];
  return { status: commands.map(run).at(-1), lines };
}

const RUN = "run s/s.yaml --out out --no-report --export ns3";

function runNs3(changes, flows = FLOWS, topology = TOPOLOGY) {
  const files = { "config.txt": configWith(changes), "topology.txt": topology, "flow.txt": flows };
  return runCommands(files, "import ns3 config.txt -o s/s.yaml", RUN);
}

test("lone ns-3 flows take 83 n + 83 + 2 * 4 + 4000 ns, and are exported in order of completion", () => {
  const { status, lines } = runNs3({});
  expect(status).toBe(0);
  expect(lines("fct.txt")).toEqual([
    "0b000201 0b000301 10000 200 1000 2000010000 4174 4243",
    "0b000001 0b000101 10000 100 1000000 2000000000 87091 88000",
  ]);
  expect(lines("pfc.txt")).toEqual([]);
});

/** Hosts 0 and 1 on leaves 2 and 3, under spines 4 and 5. */
const TWO_SPINES = `6 4 6\n2 3 4 5\n${["0 2", "1 3", "2 4", "2 5", "3 4", "3 5"].map((ends) => `${ends} 100Gbps 1us 0\n`).join("")}`;
const fctNs = ({ lines }) => Number(lines("fct.txt")[0].split(" ")[6]);

test("a sprayed packet has 1,056 bytes and its ACK 60: 4 * (84 + 4) + 8000 ns", () => {
  const libra = { HAS_WIN: 1, ENABLE_SEANET: 1, SW_FAST_CNP: 1 };
  expect(fctNs(runNs3(libra, "1\n0 1 3 100 1000 2\n", TWO_SPINES))).toBe(8352);
});

test("a flow goes round a link that is cut, without waiting for routes", () => {
  const runs = [4, 5].map((spine) => runNs3({ LINK_DOWN: `20 2 ${spine}` }, "1\n0 1 3 100 1000000 2\n", TWO_SPINES));
  expect(runs.map(({ status }) => status)).toEqual([0, 0]);
  // The flow uses one of the spines. It loses what is on that link, and goes back once: about one round trip.
  const slowestNs = Math.max(...runs.map(fctNs));
  expect(slowestNs).toBeGreaterThan(91_265);
  expect(slowestNs).toBeLessThan(91_265 + 2 * 8352);
});

test("unfinished flows are left out of fct.txt", () => {
  const { status, lines } = runNs3({ SIMULATOR_STOP_TIME: 2.00005 });
  expect(status).toBe(3);
  expect(lines("fct.txt")).toEqual([expect.stringMatching(/^0b000201 /)]);
});

test("pfc.txt names the node and port that received each frame", () => {
  const incast = "3\n1 0 3 100 2000000 2\n2 0 3 100 2000000 2\n3 0 3 100 2000000 2\n";
  const frames = runNs3({ CC_MODE: 0, BUFFER_SIZE: 1 }, incast).lines("pfc.txt");
  const receivers = new Set(frames.map((line) => line.split(" ").slice(1, 4).join(" ")));
  expect([...receivers].sort()).toEqual(["1 0 1", "2 0 1", "3 0 1", "5 1 3"]);
  const ofSwitch = frames.filter((line) => line.includes(" 5 1 3 "));
  expect(ofSwitch.map((line) => line.at(-1)).join("")).toMatch(/^(10)+$/);
  expect(frames[0]).toMatch(/^20000\d{5} /);
});

test("a lone htsim flow takes 505 * 0.32512 + 6 * 0.00512 + 12 us, and is exported with ns-3's usual ports", () => {
  const files = { "one.cm": "Nodes 16\nConnections 1\n0->13 start 0 size 2000000\n" };
  const { lines } = runCommands(files, "import htsim -o s/s.yaml -- htsim_roce -tm one.cm -mtu 4000", RUN);
  // Standalone: 12 us, 6 * 320 ns, and 500 packets of 4,048 B at 100 Gb/s.
  expect(lines("fct.txt")).toEqual(["0b000001 0b000d01 10000 100 2000000 0 176216 175840"]);
});

test("a lone htsim_uec flow takes 489 * 0.332 + 0.1608 + 5 * 0.332 + 6 * 0.00512 + 12 us", () => {
  const files = { "one.cm": "Nodes 16\nConnections 1\n0->13 start 0 size 2000000\n" };
  const { lines } = runCommands(files, "import htsim -o s/s.yaml --program uec -- -tm one.cm -paths 1", RUN);
  // The short last packet, of 1,946 + 64 B, follows a full one through five switches.
  expect(lines("fct.txt").map((line) => line.split(" ")[6])).toEqual(["176200"]);
});
