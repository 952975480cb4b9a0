import { expect, test } from "vitest";
import { RandomStream } from "../../src/base/random.js";
import { resolveParameters } from "../../src/base/settings/parameters.js";
import nscc from "../../src/congestion/nscc.js";
import { flows, simulate } from "../support/simulate.js";

const US = 1e6;
const MTU = 100;

/** 100 Gb/s and 12 us leave the gains unscaled. Small packets without headers make the window easy to read. */
function flow(settings = {}, changes = {}) {
  const path = {
    lineRateBps: 100e9,
    baseRttPs: 12 * US,
    bdpBytes: 150_000,
    mtuBytes: MTU,
    packetBytes: MTU,
    trimming: true,
    ...changes,
  };
  const defaults = Object.entries(nscc.params).map(([key, parameter]) => [key, parameter.default]);
  const control = nscc.create(
    resolveParameters(nscc.params, { ...Object.fromEntries(defaults), ...settings }, path),
    path,
  );
  const tell =
    (hook) =>
    (nowUs, { delayUs = 0, ...rest } = {}) => {
      const rttPs = path.baseRttPs + delayUs * US;
      control[hook](nowUs * US, { bytes: MTU, inFlightBytes: 0, marked: false, rttPs, ...rest });
      return control.windowBytes;
    };
  return { control, ack: tell("onAck"), trim: tell("onTrim") };
}

const wholePackets = (bytes) => Math.floor(bytes / MTU) * MTU;

test("the first window is 1.5 bandwidth-delay products on the wire, in whole packets", () => {
  expect(flow().control).toMatchObject({ windowBytes: 225_000, rateBps: 100e9 });
  expect(flow({}, { mtuBytes: 4086, packetBytes: 4150 }).control.windowBytes).toBe(54 * 4086);
  expect(flow({ initialWindow: "1MB" }).control.windowBytes).toBe(225_000);
  expect(flow({ initialWindow: 1 }).control.windowBytes).toBe(MTU);
});

test("a shorter round trip lowers the largest window at once", () => {
  expect(flow().ack(1, { delayUs: -4, marked: true })).toBe(150_000);
});

test.each([
  ["below the target, in proportion to the gap", {}, 3, (4 * MTU * (9 - 3)) / 12],
  ["below the longer target of a fabric that drops", { trimming: false }, 9, (4 * MTU * (12 - 9)) / 12],
  ["at the target, by a fixed step", {}, 9, 5 * MTU],
  ["four times as fast at 400 Gb/s", { lineRateBps: 400e9 }, 9, 4 * 5 * MTU],
])("a window of unmarked ACKs adds to it: %s", (_, path, delayUs, gain) => {
  expect(flow({ initialWindow: 10_050 }, path).ack(1, { bytes: 10_050, delayUs })).toBe(10_000 + gain);
});

test("increases wait until more than eight packets are acknowledged", () => {
  const { ack } = flow({ initialWindow: 1000 });
  expect(ack(1, { bytes: 8 * MTU, delayUs: 9 })).toBe(1000);
  expect(ack(1, { delayUs: 9 })).toBe(wholePackets(1000 + (5 * MTU * 9 * MTU) / 1000));
});

test("marks below the target leave only the bonus of 0.15 packets a round trip", () => {
  const { control, ack } = flow({ initialWindow: 10_050 });
  for (let round = 1; round <= 100; round++) ack(13 * round, { marked: true, delayUs: 8 });
  expect(control.windowBytes).toBe(10_000 + 15 * MTU);
});

test("after a whole window without queueing, each ACK adds a quarter of its bytes, until a queue shows", () => {
  const { ack } = flow({ initialWindow: 10_000 });
  expect(ack(1, { bytes: 12_000 })).toBe(13_000);
  expect(ack(1, { bytes: 400 })).toBe(13_100);
  expect(ack(1, { bytes: 400, delayUs: 1 })).toBe(13_100);
  expect(ack(1, { bytes: 400 })).toBe(13_100);
});

test("marks above the target cut by the excess delay, by half at most, and once a round trip", () => {
  const { ack } = flow({ initialWindow: 100_010, delayGain: 1 });
  expect(ack(13, { marked: true, delayUs: 12 })).toBe(100_000 * (1 - (0.8 * (12 - 9)) / 12));
  expect(ack(25, { marked: true, delayUs: 30 })).toBe(80_000);
  expect(ack(26, { marked: true, delayUs: 30 })).toBe(40_000);
});

test("one late marked packet does not cut: the mean delay must pass the target", () => {
  const { ack } = flow({ initialWindow: 100_000 });
  const windows = Array.from({ length: 60 }, () => ack(13, { marked: true, delayUs: 30 }));
  // The mean after n samples is 30 (1 - 0.9875^n), which passes 9 at n = 29.
  expect(windows.findIndex((bytes) => bytes < 100_000) + 1).toBe(29);
});

test("a trim and a timeout each take a packet off", () => {
  const { control, trim } = flow();
  expect(trim(1)).toBe(225_000 - MTU);
  control.onLoss(2 * US, "timeout");
  expect(control.windowBytes).toBe(225_000 - 2 * MTU);
});

/** Delivers `bytes` in the period of 12 + 9 us that the first ACK opens. */
function afterPeriod(bytes) {
  const own = flow();
  own.ack(1, { marked: true });
  own.ack(10, { marked: true, bytes });
  return own;
}

test("quick adapt sets the window to what a period delivered, and ignores trims of what was then in flight", () => {
  const { trim } = afterPeriod(20_000);
  expect(trim(22)).toBe(225_000 - MTU);
  expect(trim(23, { inFlightBytes: 2 * MTU })).toBe(20_000);
  expect([24, 25, 26].map((nowUs) => trim(nowUs))).toEqual([20_000, 20_000, 20_000 - MTU]);
});

test("quick adapt needs a trim or four times the target, and less than an eighth of the largest window", () => {
  expect(afterPeriod(20_000).ack(23, { delayUs: 37 })).toBe(20_000 + MTU);
  expect(afterPeriod(20_000).ack(23, { delayUs: 36 })).toBe(225_000);
  expect(afterPeriod(225_000 / 8).trim(23)).toBe(225_000 - MTU);
});

test("whatever it hears, the window is whole packets, from one to the largest", () => {
  const random = new RandomStream(1, "nscc", 0);
  const { control, ack, trim } = flow();
  const windows = [];
  for (let step = 0; step < 40_000; step++) {
    const trouble = (step >> 12) & 1;
    const news = { marked: random.uniform() < trouble / 2, delayUs: 60 * trouble * random.uniform() };
    const draw = random.uniform();
    if (draw < trouble / 8) trim(step, news);
    else if (draw < trouble / 4) control.onLoss(step * US, "timeout");
    else ack(step, { ...news, bytes: MTU * Math.floor((trouble ? 2 : 16) * random.uniform()) });
    windows.push(control.windowBytes);
  }
  expect(windows.filter((bytes) => bytes % MTU !== 0)).toEqual([]);
  expect([Math.min(...windows), Math.max(...windows)]).toEqual([MTU, 225_000]);
});

const topology = { kind: "leaf-spine", leaves: 4, spines: 8, hostsPerLeaf: 8 };
const run = (scenario) => simulate({ topology, fabric: "ultra-ethernet", ...scenario });
const incast = (count, size) => flows(...Array.from({ length: count }, (_, i) => [8 + (i % 24), 0, size]));
const wireUs = (bytes) => (bytes * (4160 / 4096) * 8) / 1e5;

test("a lone flow is never held back", () => {
  expect(run({ workload: flows([0, 8, "4MB"]) }).flows[0].slowdown).toBeCloseTo(1, 3);
});

test.each([8, 64])("an incast of %i keeps the link full, and resends just what was trimmed", (count) => {
  const { summary } = run({ workload: incast(count, 1e6) });
  expect(summary.durationUs).toBeLessThan(1.06 * wireUs(count * 1e6));
  expect(summary.packets.trimmed).toBeGreaterThan(0);
  expect(summary.packets).toMatchObject({ resent: summary.packets.trimmed, dropped: 0, timeouts: 0 });
});

test("a shared link's queue follows the target, and stays above it where few packets are marked", () => {
  const [lowUs, highUs] = ["4us", "7us"].map((target) => {
    const transport = { congestion: { kind: "nscc", target } };
    const { summary } = run({ transport, workload: incast(4, 8e6), measure: { from: "500us" } });
    return summary.packets.delayUs.mean - 4 * (1 + wireUs(4096));
  });
  // Marks rise from none at 1.9 us of queue to all at 7.5 us, and only a marked packet can cut the window.
  expect(lowUs).toBeGreaterThan(4);
  expect(lowUs).toBeLessThan(highUs - 1);
  expect(Math.abs(highUs - 7)).toBeLessThan(1);
});
