import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, vi } from "vitest";
import { parse } from "yaml";

const root = realpathSync(mkdtempSync(join(tmpdir(), "fabricsim-import-")));
afterAll(() => rmSync(root, { recursive: true }));

/** A new folder that holds these files. */
export function folderOf(files) {
  const folder = mkdtempSync(join(root, "case-"));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

/** Calls `command(options)`, and returns the scenario that it wrote and its warnings, without the folder's name. */
export function imported(folder, command, output = join(folder, "scenario.yaml")) {
  const warnings = [];
  const stderr = vi.spyOn(process.stderr, "write").mockImplementation((line) => warnings.push(line) > 0);
  try {
    command({ out: output });
  } finally {
    stderr.mockRestore();
  }
  const text = readFileSync(output, "utf8");
  return { ...parse(text), text, warnings: warnings.map((line) => line.replaceAll(`${folder}/`, "").trim()) };
}

/** Hosts 0 and 1 on switch 4, hosts 2 and 3 on switch 5, and a faster link between the switches. */
export const TOPOLOGY = `6 2 5
4 5
0 4 100Gbps 1us 0
1 4 100Gbps 1us 0
2 5 100Gbps 1us 0
3 5 100Gbps 1us 0
4 5 400Gbps 1us 0
`;

export const FLOWS = "2\n0 1 3 100 1000000 2\n2 3 3 200 1000 2.00001\n";

export const CONFIG = `TOPOLOGY_FILE topology.txt
FLOW_FILE flow.txt
CC_MODE 1
PACKET_PAYLOAD_SIZE 1000
SIMULATOR_STOP_TIME 2.25
BUFFER_SIZE 8
ENABLE_QCN 1
KMIN_MAP 2 100000000000 100 400000000000 300
KMAX_MAP 2 100000000000 500 400000000000 900
PMAX_MAP 2 100000000000 0.1 400000000000 0.3
HAS_WIN 0
VAR_WIN 1
ACK_HIGH_PRIO 1
EWMA_GAIN 0.125
ALPHA_RESUME_INTERVAL 2
RATE_DECREASE_INTERVAL 5
RP_TIMER 70
FAST_RECOVERY_TIMES 3
CLAMP_TARGET_RATE 1
RATE_AI 30Mb/s
RATE_HAI 10MB/s
DCTCP_RATE_AI 500Mb/s
MIN_RATE 2Gbps
U_TARGET 0.9
MI_THRESH 4
FAST_REACT 0
INT_MULTI 2
MULTI_RATE 0
FCT_OUTPUT_FILE out/fct.txt
`;

/** The config with some keys given other values, or taken out by `undefined`. New keys go last. */
export function configWith(changes) {
  const settings = Object.fromEntries(CONFIG.match(/.+/g).map((line) => line.split(/ (.*)/, 2)));
  const kept = Object.entries({ ...settings, ...changes }).filter(([, value]) => value !== undefined);
  return kept.map(([key, value]) => `${key} ${value}\n`).join("");
}
