import { expect, test } from "vitest";
import hpcc from "../../src/congestion/hpcc.js";

const RTT_PS = 10e6;
const SETTINGS = {
  targetUtilization: 0.5,
  additiveIncrease: 0,
  maxStage: 0,
  fastReact: true,
  minRate: 1,
  window: 125_000,
};

/** The rate after rounds in each of which two hops of 100 Gb/s were this busy. */
function rateAfter(ratePerHop, rounds) {
  const control = hpcc.create({ ...SETTINGS, ratePerHop }, { lineRateBps: 100e9, baseRttPs: RTT_PS, mtuBytes: 1000 });
  const sentBytes = [0, 0];
  [[0, 0], ...rounds].forEach((busy, round) => {
    const records = busy.flatMap((share, hop) => {
      sentBytes[hop] += share * 125_000;
      return [round * RTT_PS, sentBytes[hop], 0, 100e9, hop];
    });
    const numbers = [2, ...records];
    control.onAck(0, { header: { get: (at) => numbers[at] }, ackedBytes: round + 1, sentBytes: round + 1 });
  });
  return control.rateBps;
}

test("with a rate for each hop, a cut at one hop does not compound with a cut at another", () => {
  const rounds = [
    [1, 0.5],
    [0.5, 1],
  ];
  expect(rateAfter(false, rounds)).toBe(25e9);
  expect(rateAfter(true, rounds)).toBe(50e9);
  expect(rateAfter(true, [...rounds, [1, 0.25]])).toBe(25e9);
});
