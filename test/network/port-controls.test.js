import fc from "fast-check";
import { expect, test } from "vitest";
import { defineCongestionControl } from "../../src/congestion/api.js";
import { losslessFabric, randomScenario } from "../support/random-scenarios.js";
import { flows, simulate } from "../support/simulate.js";

function runWith(support, scenario, control) {
  const mine = defineCongestionControl({
    name: "mine",
    summary: "",
    params: {},
    network: () => support,
    create: (_, path) => ({ rateBps: path.lineRateBps, windowBytes: Number.POSITIVE_INFINITY, ...control }),
  });
  const lone = { topology: { kind: "star", hosts: 2 }, workload: flows([0, 1, "40960B"]) };
  return simulate({ ...lone, ...scenario, transport: { congestion: "mine" } }, { congestion: [mine] });
}

test("a notification carries its numbers to the sender, and takes its time on the wire", () => {
  const heard = [];
  const { summary } = runWith(
    {
      notificationBytes: 500,
      createPort: (port) => ({
        onDeparture: ({ flow, psn }) => psn === 2 && port.notify(flow, port.nowPs, 0.5, -7),
      }),
    },
    {},
    {
      onNotification: (nowPs, numbers) =>
        heard.push([nowPs - numbers.get(0), numbers.get(1), numbers.get(2), numbers.length]),
    },
  );
  expect(heard).toEqual([[500 * 80 + 1e6, 0.5, -7, 3]]);
  expect([summary.packets.notifications, summary.jobs[0].notifications]).toEqual([1, 1]);
});

test("what a port is told adds up to its queue, with pauses and with trimming", () => {
  const trimming = fc.constant({ kind: "ultra-ethernet", queue: "20KB" });
  fc.assert(
    fc.property(randomScenario(fc.oneof(losslessFabric, trimming)), (scenario) => {
      const held = [];
      const createPort = (port) => {
        const byFlow = new Map();
        held.push(byFlow);
        const add = (flow, bytes) => byFlow.set(flow, (byFlow.get(flow) ?? 0) + bytes);
        return {
          onEnqueue({ flow, wireBytes }) {
            add(flow, wireBytes);
            const bytes = [...byFlow.values()].reduce((a, b) => a + b);
            if (bytes !== port.queueBytes) throw new Error(`${bytes} is not ${port.queueBytes}`);
          },
          onDequeue: ({ flow, wireBytes }) => add(flow, -wireBytes),
        };
      };
      const jobs = scenario.jobs.map((job) => ({ ...job, transport: { ackPriority: "control" } }));
      expect(runWith({ createPort }, { ...scenario, jobs }).summary.status).toBe("complete");
      expect(held.flatMap((byFlow) => [...byFlow.values()]).filter(Boolean)).toEqual([]);
    }),
    { seed: 1, numRuns: 25 },
  );
});

test("a port's header numbers come back in the ACK", () => {
  const seen = new Set();
  const createPort = () => ({ onDeparture: ({ header, psn }) => header.set(0, psn + 100) });
  runWith({ headerNumbers: 1, createPort }, {}, { onAck: (_, ack) => seen.add(ack.header.get(0)) });
  expect([...seen]).toEqual([100, 101, 102, 103, 104, 105, 106, 107, 108]);
});

test("a timer replaces the one before, rests on an idle port, and never keeps a run alive", () => {
  const firedPs = [];
  const createPort = (port) => {
    const startPs = port.nowPs;
    port.setTimer(1e5);
    port.setTimer(1e6);
    return {
      onTimer() {
        firedPs.push(port.nowPs - startPs);
        port.setTimer(1e6);
      },
    };
  };
  const { summary } = runWith({ createPort }, { workload: flows([0, 1, 1], [0, 1, 1, "1s"]) });
  expect(summary.durationUs).toBeLessThan(1e6 + 5);
  expect([firedPs[0], firedPs[999], firedPs[1000], firedPs.length]).toEqual([1e6, 1e9, 1e12 + 1, 2000]);
});

test("a port hears of every pause and resume", () => {
  const heard = [];
  const { link } = runWith(
    { createPort: (port) => ({ onPause: (paused) => heard.push([paused, port.paused]) }) },
    {
      topology: { kind: "leaf-spine", leaves: 2, spines: 1, hostsPerLeaf: 2 },
      fabric: { pfc: { kind: "static", pauseAbove: "20KB", resumeBelow: "10KB" } },
      workload: flows([0, 2, "1MB"], [3, 2, "1MB"]),
    },
  );
  expect(link("spine0", "leaf1").paused_us).toBeGreaterThan(0);
  expect(heard.every(([paused, isPaused]) => paused === isPaused)).toBe(true);
  expect(heard.filter(([paused]) => paused).length * 2).toBe(heard.length);
  expect(heard.length).toBeGreaterThan(2);
});

test("a paced sender is woken at its own time, and its waiting packet moves", () => {
  const control = {
    rateBps: 1e6,
    wakePs: 5e7,
    beforeSend(nowPs) {
      if (nowPs >= this.wakePs) this.rateBps = 1e11;
    },
  };
  const [flow] = runWith({ repace: true }, {}, control).flows;
  expect(flow.fct_us).toBeCloseTo(flow.ideal_us + 50 - 0.33424, 6);
});

test.each([
  [(port) => ({ onDeparture: () => port.notify(2) }), /onDeparture, at the port from leaf0 to host1, .* flow 2/],
  [(port) => ({ onDeparture: ({ flow }) => port.notify(flow, ...Array(17).fill(0)) }), /17 numbers/],
  [(port) => port.setTimer(0), /createPort, .* setTimer was given 0/],
  [() => {}, /returned undefined/],
])("a port's mistake is named (%#)", (createPort, message) => {
  expect(() => runWith({ createPort }, {})).toThrow(message);
});
