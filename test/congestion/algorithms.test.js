import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { resolveParameters } from "../../src/base/settings/parameters.js";
import { CONGESTION_CONTROLS } from "../../src/congestion/registry.js";

const US = 1e6;
const PATH = { lineRateBps: 100e9, baseRttPs: 10 * US, bdpBytes: 125_000, mtuBytes: 1000 };

function create(name, settings = {}, path = PATH) {
  const { params, create: make } = CONGESTION_CONTROLS.find((definition) => definition.name === name);
  const defaults = Object.fromEntries(Object.entries(params).map(([key, parameter]) => [key, parameter.default]));
  return make(resolveParameters(params, { ...defaults, ...settings }, path), path);
}

describe("DCQCN", () => {
  const rateAt = (control, timeUs) => {
    control.beforeSend(timeUs * US);
    return control.rateBps / 1e9;
  };

  test("one notification cuts the rate after 4 us, and each 300 us then halves the gap", () => {
    const control = create("dcqcn");
    control.onNotification(0);
    const cut = 100 * (1 - (255 / 256) ** 4 / 2);
    expect(rateAt(control, 3.9)).toBe(100);
    expect(rateAt(control, 303.9)).toBeCloseTo(cut, 6);
    expect(rateAt(control, 304)).toBeCloseTo((cut + 100) / 2, 6);
    expect(rateAt(control, 1e6)).toBe(100);
  });

  test("ConnectX's constants cut to 1 Mb/s, and its byte counter raises the rate between timers", () => {
    const floored = create("dcqcn-connectx");
    for (let us = 0; us < 200; us++) floored.onNotification(us * US);
    expect(floored.rateBps).toBe(1e6);

    const control = create("dcqcn-connectx");
    control.onNotification(0);
    const cut = 100 * (1 - (1019 / 1024) ** 4 / 2);
    control.onAck(10 * US, { bytes: 64 * 32_767 - 1 });
    expect(rateAt(control, 10)).toBeCloseTo(cut, 6);
    control.onAck(10 * US, { bytes: 1 });
    expect(rateAt(control, 10)).toBeCloseTo((cut + 100) / 2, 6);
  });

  test("with a byte counter, hyper increase waits for both counters", () => {
    const control = create("dcqcn-connectx", { clampTarget: true, increaseBytes: 1000 });
    control.onNotification(0);
    control.onNotification(5 * US);
    /** An increase takes the rate halfway to the target. */
    const targetAfter = (step) => {
      const beforeBps = control.rateBps;
      step();
      return 2 * control.rateBps - beforeBps;
    };
    control.beforeSend(8 * US);
    const byTimer = (us) => targetAfter(() => control.beforeSend(us * US));
    const byBytes = () => targetAfter(() => control.onAck(910 * US, { bytes: 1000 }));
    const targets = [byTimer(308), byTimer(608), byTimer(908), byBytes(), byBytes(), byBytes()];
    expect(targets.slice(1).map((bps, i) => Math.round((bps - targets[i]) / 1e6))).toEqual([5, 5, 5, 5, 50]);
  });

  test("its periods stretch on a long path", () => {
    const control = create("dcqcn", {}, { ...PATH, baseRttPs: 160 * US });
    control.onNotification(0);
    expect(rateAt(control, 39.9)).toBe(100);
    expect(rateAt(control, 3039)).toBe(rateAt(control, 3039.9));
    expect(rateAt(control, 3040)).toBeGreaterThan(75);
  });

  test("catching up lazily gives what running every timer gives", () => {
    const check = (gapsUs, clampTarget) => {
      const control = create("dcqcn", { increasePeriod: "20us", clampTarget });
      const timed = { rate: 100, target: 100, alpha: 1, stage: 0, forAlpha: false, forCut: true, increaseUs: Infinity };
      control.onNotification(0);
      let nowUs = 0;
      for (const gapUs of gapsUs) {
        for (const endUs = nowUs + gapUs; nowUs < endUs; ) tick(timed, ++nowUs, clampTarget);
        control.onNotification((nowUs + 0.5) * US);
        Object.assign(timed, { forAlpha: true, forCut: true });
        expect(control.rateBps / 1e9).toBeCloseTo(timed.rate, 6);
      }
    };
    const gaps = fc.array(fc.oneof(fc.nat(6), fc.nat(400)), { maxLength: 40, size: "max" });
    fc.assert(fc.property(gaps, fc.boolean(), check), { seed: 7, numRuns: 100 });
  });

  function tick(state, nowUs, clampTarget) {
    state.alpha = state.alpha * (255 / 256) + (state.forAlpha ? 1 / 256 : 0);
    state.forAlpha = false;
    if (nowUs === state.increaseUs) {
      if (state.stage > 0) state.target = Math.min(100, state.target + (state.stage === 1 ? 0.02 : 0.2));
      Object.assign(state, { rate: (state.rate + state.target) / 2, stage: state.stage + 1, increaseUs: nowUs + 20 });
    }
    if (nowUs % 4 === 0 && state.forCut) {
      if (state.stage > 0 || clampTarget) state.target = state.rate;
      Object.assign(state, {
        rate: Math.max(1, state.rate * (1 - state.alpha / 2)),
        stage: 0,
        forCut: false,
        increaseUs: nowUs + 20,
      });
    }
  }
});

test("HPCC sets the rate from the busiest hop's load and queue", () => {
  const control = create("hpcc");
  const ack = (ackedBytes, ...hops) => ({
    ackedBytes,
    sentBytes: 50_000,
    header: { get: (i) => [hops.length, ...hops.flatMap((hop, port) => [...hop, port])][i] },
  });
  control.onAck(0, ack(1000, [0, 0, 0, 400e9], [0, 0, 125_000, 100e9]));
  // For half a round trip the second hop was full, with a queue of one BDP: u = 2, so U = 1.5.
  control.onAck(0, ack(2000, [5 * US, 62_500, 0, 400e9], [5 * US, 62_500, 200_000, 100e9]));
  const rateBps = (100e9 * 0.95) / 1.5 + 40e6;
  expect(control.rateBps).toBeCloseTo(rateBps, 0);
  expect(control.windowBytes).toBe(Math.floor((125_000 * rateBps) / 100e9));
  // The round has not ended, so the next rate is again taken from line rate.
  control.onAck(0, ack(3000, [15 * US, 187_500, 0, 400e9], [15 * US, 187_500, 0, 100e9]));
  expect(control.rateBps).toBeCloseTo(95e9 + 40e6, 0);
});

test("TIMELY follows its four rules, once a round trip", () => {
  const control = create("timely");
  let bytes = 0;
  const sample = (rttUs) => {
    bytes += 10_000;
    const beforeBps = control.rateBps;
    control.onAck(0, { ackedBytes: bytes, sentBytes: bytes + 5000, rttPs: rttUs * US });
    control.onAck(0, { ackedBytes: bytes + 5000, sentBytes: bytes + 6000, rttPs: 9999 * US });
    return { ratio: control.rateBps / beforeBps, stepMbps: Math.round((control.rateBps - beforeBps) / 1e6) };
  };
  expect(sample(60).ratio).toBe(1);
  expect(sample(70).ratio).toBeCloseTo(1 - (0.8 * 0.875 * 10) / 20, 9);
  expect(sample(1000).ratio).toBeCloseTo(1 - 0.8 * 0.5, 9);
  expect([400, 10, 20, 30, 40, 49].map((rttUs) => sample(rttUs).stepMbps)).toEqual([100, 100, 100, 100, 100, 500]);
});

test("DCTCP cuts once a window by alpha / 2, and adds a packet each round trip", () => {
  const control = create("dctcp");
  const ack = (packet, marked) =>
    control.onAck(0, { ackedBytes: packet * 1000, sentBytes: packet * 1000 + 9000, marked });
  for (let packet = 1; packet <= 10; packet++) ack(packet, packet <= 5);
  expect([control.rateBps, control.windowBytes]).toEqual([50e9, 62_500]);
  ack(11, false);
  expect(control.rateBps).toBe(50e9 + 0.8e9);
  ack(12, true);
  // Five of the first round's eleven packets were marked.
  expect(control.rateBps).toBeCloseTo(50.8e9 * (1 - (15 / 16 + 5 / 11 / 16) / 2), 0);
});
