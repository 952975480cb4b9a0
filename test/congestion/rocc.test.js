import { expect, test } from "vitest";
import { resolveParameters } from "../../src/base/settings/parameters.js";
import rocc from "../../src/congestion/rocc.js";
import { simulate } from "../support/simulate.js";

const PATH = { lineRateBps: 1e11, baseRttPs: 1e7, bdpBytes: 125_000 };
const defaults = Object.fromEntries(Object.entries(rocc.params).map(([key, { default: value }]) => [key, value]));
const settings = resolveParameters(rocc.params, defaults, PATH);

/** The fair rates, in the paper's units of 10 Mb/s, for queues in its units of 600 B. */
function fairRates(...queues) {
  const rates = [];
  const port = { nowPs: 0, rateBps: 1e11, setTimer() {}, notify: (_, bps) => rates.push(Math.round(bps / 1e5) / 100) };
  const control = rocc.network(settings, { longestQueuePs: Infinity }).createPort(port);
  control.onEnqueue({ flow: 0 });
  for (const queue of queues) {
    port.queueBytes = 600 * queue;
    control.onTimer();
  }
  return rates;
}

test("a port follows the paper's rule in the paper's units", () => {
  const first = 10_000 - 0.45 * 100 - 2.25 * 600;
  expect(fairRates(600, 700)).toEqual([first, first - 0.45 * 200 - 2.25 * 100]);
  expect(fairRates(1000, 1020, 1020)).toEqual([5000, 5000 - 0.45 * 520 - 45, 4721 - (0.45 * 520) / 2]);
  expect(fairRates(1100, 140)).toEqual([10, 10 + Math.round((100 * (0.45 * 360 + 2.25 * 960)) / 32) / 100]);
});

test("a sender obeys a lower rate or the same port, and doubles its rate in silence", () => {
  const control = rocc.create(settings, PATH);
  const rateAfter = (...numbers) => {
    control.onNotification(0, { get: (index) => numbers[index] });
    return control.rateBps;
  };
  expect([rateAfter(2e10, 1), rateAfter(3e10, 2), rateAfter(3e10, 1), rateAfter(1e10, 2)]).toEqual([
    2e10, 2e10, 3e10, 1e10,
  ]);
  control.beforeSend(250e6);
  expect([control.rateBps, control.wakePs]).toEqual([4e10, 300e6]);
});

test.each([2, 16])("%i flows settle at even rates and a queue of 300 KB", (count) => {
  const { summary } = simulate({
    topology: { kind: "star", hosts: count + 1 },
    transport: { congestion: "rocc" },
    workload: { kind: "incast", size: "1GB" },
    measure: { from: "6ms" },
    stop: "8ms",
  });
  expect(Math.abs(summary.packets.delayUs.mean - 2.67 - 24)).toBeLessThan(2);
});
