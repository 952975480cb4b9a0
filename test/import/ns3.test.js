import { existsSync, mkdirSync, readFileSync, realpathSync, symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { describe, expect, test } from "vitest";
import { InputError } from "../../src/base/settings/errors.js";
import { importNs3 } from "../../src/cli/import.js";
import { CONFIG, configWith, FLOWS, folderOf, imported, TOPOLOGY } from "./helpers.js";

const FILES = { "config.txt": CONFIG, "topology.txt": TOPOLOGY, "flow.txt": FLOWS };

function importFiles(files, config = "config.txt", topology = undefined) {
  const folder = folderOf({ ...FILES, ...files });
  return imported(folder, (options) =>
    importNs3(join(folder, config), { ...options, topology: topology && join(folder, topology) }),
  );
}

const importWith = (changes, files) => importFiles({ "config.txt": configWith(changes), ...files });

describe("settings", () => {
  test("a DCQCN experiment", () => {
    const { text, ...scenario } = importFiles();
    expect(scenario).toEqual({
      warnings: [],
      topology: { kind: "file", path: "topology.txt" },
      fabric: {
        kind: "roce",
        mtu: "1000B",
        framing: { header: "48B", minPayload: 0, ack: "60B", pause: "43B", timeStep: "1ns" },
        tieBreak: "port",
        buffer: "8MiB",
        pfc: {
          kind: "dynamic",
          alpha: 0.125,
          byRate: [{ rate: "400Gbps", alpha: 0.5 }],
          reserve: "4096B",
          resumeGap: "3072B",
          headroom: "3delay",
        },
        ecn: {
          byRate: [
            { rate: "100Gbps", kmin: "100KB", kmax: "500KB", pmax: 0.1 },
            { rate: "400Gbps", kmin: "300KB", kmax: "900KB", pmax: 0.3 },
          ],
        },
      },
      transport: {
        congestion: {
          kind: "dcqcn",
          notifyBy: "ack",
          gain: 0.125,
          alphaPeriod: "2us",
          cutPeriod: "5us",
          increasePeriod: "70us",
          fastRecoverySteps: 3,
          additiveIncrease: "30Mbps",
          hyperIncrease: "80Mbps",
          clampTarget: true,
          minRate: "2Gbps",
          window: "unlimited",
        },
        balancing: { kind: "ecmp", hashSeed: "node-number" },
        ackPriority: "nic",
        pacing: true,
        // 2 * 3 us of delay, and 1000 B on links of 100, 400 and 100 Gb/s.
        baseRtt: "6.18us",
        timeout: "never",
        nackInterval: "500us",
      },
      jobs: [{ name: "flows", workload: { kind: "flows", path: "flow.txt" } }],
      stop: "2.25s",
    });
    expect(text).toMatch(/# ns-3 has no retransmission timer.\n +timeout/);
  });

  test.each([
    [3, "46B", { kind: "hpcc", hops: 5, byteUnit: 256, queueUnit: 160, maxStage: 4, targetUtilization: 0.9 }],
    [7, "52B", { kind: "timely", lowRtt: "50us", highRtt: "500us", minRtt: "20us", hyperIncrease: "80Mbps" }],
    [8, "60B", { kind: "dctcp", gain: 0.125, additiveIncrease: "500Mbps", windowFollowsRate: true }],
    [0, "60B", { kind: "none" }],
  ])("CC_MODE %i", (mode, ack, congestion) => {
    const { fabric, transport, warnings } = importWith({ CC_MODE: mode, HAS_WIN: 1 });
    expect(warnings).toEqual([]);
    expect(fabric.framing.ack).toBe(ack);
    expect(transport.congestion).toMatchObject({ ...congestion, window: "77250B" });
  });

  test.each([
    [{ GLOBAL_T: 0, HAS_WIN: 1 }, { transport: { baseRtt: "path", congestion: { window: "1bdp" } } }],
    [{ RATE_BOUND: 0, HAS_WIN: 1, ACK_HIGH_PRIO: 0 }, { transport: { pacing: false, ackPriority: "data" } }],
    [{ PACKET_PAYLOAD_SIZE: 4000 }, { fabric: { mtu: "4000B" }, transport: { baseRtt: "6.72us" } }],
    [{ ENABLE_QCN: 0 }, { fabric: { ecn: "off" } }],
    [{ ENABLE_PFC: 0 }, { fabric: { pfc: { kind: "off" } }, transport: { timeout: "auto" } }],
    [{ ERROR_RATE_PER_LINK: "1e-4" }, { fabric: { loss: 0.0001 }, transport: { timeout: "auto" } }],
    [{ RP_TIMER: 55.9 }, { transport: { congestion: { increasePeriod: "55us" } } }],
    [{ CC_MODE: 8, DCTCP_RATE_AI: "0Mb/s" }, { transport: { congestion: { additiveIncrease: "1bps" } } }],
    [{ CC_MODE: 3, MULTI_RATE: 1 }, { transport: { congestion: { ratePerHop: true } } }],
    [{ CC_MODE: 3, MULTI_RATE: 0 }, { transport: { congestion: { ratePerHop: false } } }],
    [{ RANDOM_SEED: 7 }, { seed: 7 }],
    [
      { LINK_DOWN: "100 4 5" },
      {
        fabric: { convergence: "0us" },
        faults: [{ at: "2000.1ms", link: [4, 5], down: true }],
        transport: { timeout: "auto" },
      },
    ],
  ])("%o", (changes, expected) => {
    expect(importWith(changes)).toMatchObject(expected);
  });

  test("the longest round trip and the largest window may belong to different pairs", () => {
    const topology = TOPOLOGY.replace("4 5 400Gbps", "4 5 10Gbps");
    const { transport } = importWith({ CC_MODE: 0, HAS_WIN: 1 }, { "topology.txt": topology });
    expect(transport).toMatchObject({ baseRtt: "6.96us", congestion: { window: "52KB" } });
  });

  test("keys that are left out are named, with the values taken", () => {
    const { transport, warnings } = importWith({ RATE_AI: undefined, RP_TIMER: undefined, U_TARGET: undefined });
    expect(transport.congestion).toMatchObject({ additiveIncrease: "20Mbps", increasePeriod: "300us" });
    expect(warnings).toEqual(["warning: config.txt: Not set, so assumed: RP_TIMER 300, RATE_AI 20Mbps."]);
  });

  test.each([
    [1, { kmin: "32us", kmax: "128us", pmax: 0.2 }],
    [8, { kmin: "24us", kmax: "24us", pmax: 1 }],
  ])("without ECN maps, CC_MODE %i has the launcher's thresholds", (mode, ecn) => {
    const { fabric } = importWith({ CC_MODE: mode, KMIN_MAP: undefined, KMAX_MAP: undefined, PMAX_MAP: undefined });
    expect(fabric.ecn).toEqual(ecn);
  });

  test("a rate that the ECN maps lack marks everything, as in ns-3", () => {
    const { fabric, warnings } = importWith({ KMAX_MAP: "1 100000000000 500" });
    expect(fabric.ecn.byRate[1]).toMatchObject({ rate: "400Gbps", kmin: "0B", kmax: "0B" });
    expect(warnings).toEqual([expect.stringContaining("config.txt:9: KMAX_MAP has no entry for ports of 400Gbps")]);
  });
});

describe("LIBRA's simulator", () => {
  const SHIPPED = { HAS_WIN: 1, ENABLE_PFC: 0, ENABLE_SEANET: 1, SW_FAST_CNP: 1, RETRANSMISSION_TIME_FACTOR: 10 };
  const importLibra = (changes) => importWith({ ...SHIPPED, RDMA_HW_DEBUG_LOG: 0, SWITCH_DEBUG_LOG: 0, ...changes });
  const SPRAYING = { kind: "libra", header: 8, segment: 0 };

  test("spraying with notifications is LIBRA, with the file's window and timeout", () => {
    const { fabric, transport, warnings } = importLibra({ RP_TIMER: undefined });
    expect(fabric).toMatchObject({ framing: { header: "48B", ack: "52B", selectiveAck: 0 }, pfc: { kind: "off" } });
    expect(transport).toEqual({
      congestion: { kind: "libra", window: "77250B" },
      balancing: SPRAYING,
      recovery: "selective",
      ackPriority: "nic",
      pacing: true,
      baseRtt: "6.18us",
      timeout: "61.8us",
    });
    expect(warnings).toEqual([
      expect.stringContaining("config.txt:30: ENABLE_SEANET 1 takes paths in turn"),
      expect.stringMatching(/SW_FAST_CNP 1 selects LIBRA after the paper's design.*import with SW_FAST_CNP 0/),
    ]);
  });

  test.each([
    [{ SW_FAST_CNP: 0 }, "dcqcn", { ...SPRAYING, gain: 0 }, "52B", "takes paths in turn"],
    [{ CC_MODE: 3 }, "hpcc", SPRAYING, "38B", "selects LIBRA's balancer"],
    [{ ENABLE_SEANET: 0, SW_FAST_CNP: 0 }, "dcqcn", { kind: "ecmp", hashSeed: "node-number" }, "60B", ""],
  ])("%o keeps the file's congestion control", (changes, kind, balancing, ack, message) => {
    const { topology, fabric, transport, warnings } = importLibra(changes);
    expect(topology.firstAddress).toBe("11.0.0.2");
    expect(transport).toMatchObject({
      congestion: { kind, window: "77250B" },
      recovery: "selective",
      timeout: "61.8us",
    });
    expect(transport.balancing).toEqual(balancing);
    expect(fabric.framing).toMatchObject({ ack, selectiveAck: 0 });
    expect(warnings.slice(-1)).toEqual(message ? [expect.stringContaining(message)] : []);
  });

  test.each([
    [{ HAS_WIN: 0 }, "HAS_WIN 0 is not modelled"],
    [{ ENABLE_SEANET: 0 }, "SW_FAST_CNP 1 is not modelled"],
  ])("%o is refused", (changes, message) => {
    expect(() => importLibra(changes)).toThrow(message);
  });

  test("any of its keys marks its config, and the others are assumed", () => {
    const { transport, warnings } = importWith({ SWITCH_DEBUG_LOG: 1 });
    expect(transport).toMatchObject({ recovery: "selective", timeout: "123.6us" });
    expect(warnings).toEqual([
      "warning: config.txt: Not set, so assumed: ENABLE_SEANET 0, SW_FAST_CNP 0, RETRANSMISSION_TIME_FACTOR 20.",
      "warning: config.txt:30: SWITCH_DEBUG_LOG 1 asks for a trace or log of ns-3, which is not written.",
    ]);
  });
});

describe("reading", () => {
  test.each([
    ["keys in lower case", (text) => text.replace(/^\w+/gm, (key) => key.toLowerCase())],
    ["one line", (text) => text.replaceAll("\n", " ")],
    ["a word on each line", (text) => text.replaceAll(" ", "\n")],
    ["remarks in braces", (text) => text.replaceAll("\n", " {as in CC_MODE 3, 7}\n")],
    ["a space before units", (text) => text.replace("30Mb/s", "30 Mb/s")],
  ])("%s", (_, resave) => {
    expect(importFiles({ "config.txt": resave(CONFIG) }).text).toBe(importFiles().text);
  });

  test.each([
    [{ LINK_DOWN: "100 4 5" }, "This fabric can lose packets"],
    [{ CC_MODE: 12 }, "CC_MODE 12 is no congestion control"],
    [{ ENABLE_WINGS: 0 }, '"ENABLE_WINGS" is not a known key'],
    [{ RATE_BOND: 0 }, '"RATE_BOND" is not a known key, and is not used. Did you mean "RATE_BOUND"?'],
    [{ BUFFER_SIZE: "8 16" }, '"16" follows a whole setting'],
    [{ "# CC_MODE": 3 }, "config.txt:30: CC_MODE is in a comment and is not used"],
    [{ cc_mode: 0 }, "CC_MODE 0 replaces CC_MODE 1 of line 3"],
    [{ SIMULATOR_STOP_TIME: 0.5 }, "ends the run before 2 of the 2 flows start"],
    [{ PACKET_PAYLOAD_SIZE: 9000 }, "where ns-3's headroom can overflow"],
  ])("%o gets a warning", (changes, message) => {
    expect(importWith(changes).warnings).toEqual([expect.stringContaining(message)]);
  });

  test("settings without effect get no warning", () => {
    const idle = {
      LINK_DOWN: "0 0 0",
      ENABLE_PFC: 1,
      PAUSE_TIME: 5,
      L2_ACK_INTERVAL: 256,
      MON_START: 0,
      CNP_OUTPUT_FILE: "c",
    };
    expect(importWith(idle).warnings).toEqual([]);
  });

  test.each([
    [{ CC_MODE: "hpcc" }, /config.txt:3: CC_MODE is "hpcc", but must be a whole number/],
    [{ HAS_WIN: 2 }, /config.txt:11: HAS_WIN is "2", but must be 0 or 1/],
    [{ RATE_AI: 50 }, /config.txt:20: RATE_AI is "50", but must be a rate/],
    [{ EWMA_GAIN: "1/8" }, /config.txt:14: EWMA_GAIN is "1\/8"/],
    [{ RP_TIMER: 0.5 }, /config.txt:17: RP_TIMER is "0.5", but must be at least 1/],
    [{ BUFFER_SIZE: "" }, /config.txt:6: BUFFER_SIZE needs a value/],
    [{ KMIN_MAP: "3 100000000000 100 400000000000 300" }, /config.txt:8: KMIN_MAP needs more than its 5 values/],
    [{ "GLOBAL_T=0": "" }, /config.txt:30: Expected GLOBAL_T, a space and its value/],
    [{ LINK_DOWN: "100 0 5" }, /config.txt:30: LINK_DOWN 100 0 5 cannot be used: no cable joins host0 to switch5/],
    [{ LINK_DOWN: "100 4 9" }, /config.txt:30: LINK_DOWN 100 4 9 cannot be used: there is no node 9/],
    [{ RETRANSMISSION_TIME_FACTOR: 0 }, /config.txt:30: RETRANSMISSION_TIME_FACTOR 0 cannot be used/],
    [{ TOPOLOGY_FILE: undefined }, /config.txt: TOPOLOGY_FILE is missing.*--topology/],
    [{ TOPOLOGY_FILE: "none.txt" }, /config.txt:1: TOPOLOGY_FILE none.txt names no file.*--topology/],
    [{ L2_BACK_TO_ZERO: 1 }, /config.txt:30: L2_BACK_TO_ZERO 1 asks for go-back-0/],
    [{ L2_ACK_INTERVAL: 4000 }, /L2_ACK_INTERVAL 4000 .*not modelled.*transport.ackEvery/],
    [{ ENABLE_IRN: 1 }, /ENABLE_IRN 1 .*not modelled/],
    [{ LB_MODE: 9 }, /LB_MODE 9 .*not modelled/],
    [{ PAUSE_TIME: 0 }, /PAUSE_TIME 0 .*not modelled/],
    [{ CC_MODE: 10 }, /CC_MODE 10 asks for HPCC-PINT/],
    [{ CC_MODE: 2 }, /CC_MODE 2 asks for the algorithm of another fork/],
    [{ CC_MODE: undefined, KMAX: 1000 }, /KMAX and the lack of CC_MODE .* first DCQCN simulator/],
    [{ ENABLE_WINGS: 1 }, /config.txt:30: "ENABLE_WINGS 1" turns on a feature of another fork/],
  ])("%o is refused", (changes, message) => {
    expect(() => importWith(changes)).toThrow(InputError);
    expect(() => importWith(changes)).toThrow(message);
  });

  test("what a run would refuse is refused, and nothing is written", () => {
    const folder = folderOf({
      ...FILES,
      "topology.txt": TOPOLOGY.replaceAll("1us", "9us").replaceAll("00Gbps", "000Gbps"),
    });
    const output = join(folder, "scenario.yaml");
    expect(() => importNs3(join(folder, "config.txt"), { out: output })).toThrow(
      /config.txt:6: BUFFER_SIZE 8 .*too small/,
    );
    expect(existsSync(output)).toBe(false);
    expect(() => importFiles({ "flow.txt": FLOWS.replace("2 3 3", "2 9 3") })).toThrow(/case-\w+.flow.txt:3: .*9/);
    expect(() => importFiles({ "flow.txt": FLOWS.replace("2 3 3", "2 3 0") })).toThrow("uses priority 0");
    expect(() => importFiles({ "config.txt": TOPOLOGY })).toThrow("This is not an ns-3 config");
  });
});

describe("the configs of ASTRA-sim and SimAI", () => {
  test.each(["40000000000000.00", "1e30", "9001", "99999s"])("a stop time of %s means never", (time) => {
    const { stop, warnings } = importWith({ SIMULATOR_STOP_TIME: time });
    expect([stop, warnings]).toEqual([undefined, []]);
  });

  test.each([
    ["is missing", { FLOW_FILE: undefined }, {}],
    ["names no file", { FLOW_FILE: "/etc/sim/flow1.txt" }, {}],
    ["has no flows", {}, { "flow.txt": "0\n" }],
    ["has no flows", {}, { "flow.txt": "" }],
  ])("a FLOW_FILE that %s leaves a job to replace", (problem, changes, files) => {
    const { jobs, text, warnings } = importWith(changes, files);
    expect(jobs).toEqual([
      { name: "placeholder", workload: { kind: "flows", list: [{ src: 0, dst: 3, size: "1MB" }] } },
    ]);
    expect(text).toMatch(/Replace this job.*\njobs:/);
    expect(warnings).toEqual([expect.stringMatching(new RegExp(`FLOW_FILE .*${problem}.*placeholder`))]);
  });

  test.each([undefined, "none.txt", "topology.txt"])("--topology replaces a TOPOLOGY_FILE of %s", (written) => {
    // Two servers of two GPUs. The ECN maps lack the NVLinks' rate, which no marking port has.
    const links = [0, 1, 2, 3].flatMap((gpu) => [
      `${gpu} ${4 + (gpu >> 1)} 2880Gbps 25ns 0`,
      `${gpu} 6 400Gbps 500ns 0`,
    ]);
    const files = {
      "config.txt": configWith({ TOPOLOGY_FILE: written }),
      gpus: `7 2 2 1 8 H100\n4 5 6\n${links.join("\n")}`,
    };
    const { topology, fabric, warnings } = importFiles(files, "config.txt", "gpus");
    expect([topology.path, warnings]).toEqual(["gpus", []]);
    expect(fabric.ecn.byRate.map(({ rate }) => rate)).toEqual(["400Gbps"]);
  });
});

describe("buffers", () => {
  const MIB = 2 ** 20;

  test("only the ends of a link whose headroom does not fit get it on top", () => {
    const links = ["0 2 100Gbps 1us", "2 3 400Gbps 1us", "3 4 400Gbps 2ms", "1 4 100Gbps 1us"];
    const topology = `5 3 4\n2 3 4\n${links.join(" 0\n")} 0\n`;
    const { fabric } = importFiles({ "topology.txt": topology, "flow.txt": "1\n0 1 3 100 1000 2\n" });
    expect(fabric).toMatchObject({ buffer: "8MiB", pfc: { headroom: "3delay" } });
    // 3 * 2 ms * 50 GB/s
    expect(fabric.bufferBySwitch).toEqual([{ switches: ["switch3", "switch4"], buffer: `${8 * MIB + 300e6}B` }]);
  });

  test("a second priority leaves the shared pool as it is in ns-3", () => {
    const { fabric, warnings } = importFiles({ "flow.txt": FLOWS.replace("2 3 3", "2 3 4") });
    const setAsideBytes = 2 * 37_500 + 150_000 + 3 * 4096;
    expect(fabric.bufferBySwitch).toEqual([
      { switches: ["switch4", "switch5"], buffer: `${8 * MIB + setAsideBytes}B` },
    ]);
    expect(warnings).toEqual([]);
  });
});

describe("paths", () => {
  test("they may start from a folder above the config", () => {
    const config = configWith({ TOPOLOGY_FILE: "mix/t.txt" });
    const { topology, warnings } = importFiles({ "sim/mix/c.txt": config, "sim/mix/t.txt": TOPOLOGY }, "sim/mix/c.txt");
    expect([topology.path, warnings]).toEqual(["sim/mix/t.txt", []]);
  });

  test("a file that was moved beside the config is found", () => {
    const { topology, warnings } = importWith({ TOPOLOGY_FILE: "/home/author/mix/topology.txt" });
    expect(topology.path).toBe("topology.txt");
    expect(warnings).toEqual([expect.stringContaining("the topology.txt beside the config is used")]);
  });

  test("names that mean something in YAML stay text", () => {
    const { topology, jobs } = importWith(
      { TOPOLOGY_FILE: "1e3", FLOW_FILE: "*a:[b]" },
      { "1e3": TOPOLOGY, "*a:[b]": FLOWS },
    );
    expect([topology.path, jobs[0].workload.path]).toEqual(["1e3", "*a:[b]"]);
  });

  test("they are relative from near by, and absolute from afar", () => {
    const folder = folderOf(FILES);
    const pathFrom = (output) =>
      imported(folder, (options) => importNs3(join(folder, "config.txt"), options), join(folder, output)).topology.path;
    expect(pathFrom("new/s.yaml")).toBe("../topology.txt");
    expect(pathFrom("a/b/c/s.yaml")).toBe(join(folder, "topology.txt"));
  });

  test("they hold from both names of a linked output folder", () => {
    const folder = folderOf(FILES);
    mkdirSync(join(folder, "deep/real"), { recursive: true });
    symlinkSync(join(folder, "deep/real"), join(folder, "link"));
    const command = (options) => importNs3(join(folder, "config.txt"), options);
    const { path } = imported(folder, command, join(folder, "link/s.yaml")).topology;
    for (const from of ["link", "deep/real"]) {
      expect(realpathSync(resolve(folder, from, path))).toBe(join(folder, "topology.txt"));
    }
  });

  test.each(Object.keys(FILES))("%s is never overwritten", (name) => {
    const folder = folderOf(FILES);
    expect(() => importNs3(join(folder, "config.txt"), { out: join(folder, name) })).toThrow("is an input");
    expect(readFileSync(join(folder, name), "utf8")).toBe(FILES[name]);
  });
});
