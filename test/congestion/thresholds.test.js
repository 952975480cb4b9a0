import { describe, expect, test } from "vitest";
import { defineCongestionControl, param } from "../../src/congestion/api.js";
import { buildModel } from "../../src/simulation/model.js";
import { doubtsAbout } from "../../src/simulation/warnings.js";
import { experimentOf, flows, simulate } from "../support/simulate.js";

const INCAST = { topology: { kind: "star", hosts: 9 }, workload: { kind: "incast", size: "2MB" } };
const modelOf = (changes) => buildModel(experimentOf({ ...INCAST, ...changes }));
const ultra = (more) => ({ kind: "ultra-ethernet", ...more });

describe("ECN thresholds", () => {
  test.each([
    ["dctcp", "roce", 300_000, 300_000],
    ["dcqcn", { pfc: "off", buffer: "9MB" }, 400_000, 1_600_000],
    // A queue takes alpha / (1 + alpha) of the buffer.
    ["dcqcn", { pfc: { kind: "off", alpha: 1 }, buffer: "200KB" }, 20_000, 80_000],
    ["dctcp", ultra({ queue: "100KB" }), 20_000, 80_000],
    ["dctcp", ultra({ queue: "2MB" }), 300_000, 300_000],
    ["nscc", ultra({ queue: "20KB" }), 4000, 16_000],
    ["dctcp", { kind: "infiniband", buffer: 64_000 }, 12_800, 51_200],
    ["dctcp", ultra({ queue: "100KB", ecn: { kmin: "90KB" } }), 90_000, 90_000],
    ["dctcp", ultra({ queue: "100KB", ecn: { kmin: "50KB", kmax: "1MB" } }), 50_000, 1_000_000],
  ])("of %s on %j are %i and %i bytes, with no warning", (congestion, fabric, kminBytes, kmaxBytes) => {
    const model = modelOf({ fabric, transport: { congestion } });
    expect(model.transports[0].ecnAt(100e9)).toMatchObject({ kminBytes, kmaxBytes });
    expect(doubtsAbout(model)).toEqual([]);
  });

  test("of DCTCP act on Ultra Ethernet as the fabric's own do", () => {
    const run = (ecn) => simulate({ ...INCAST, fabric: ultra({ ecn }), transport: { congestion: "dctcp" } });
    const usual = run({});
    expect(usual.text).toBe(run({ kmin: "0.2bdp", kmax: "0.8bdp" }).text);
    expect(usual.summary.packets.trimmed).toBeLessThan(500);
  });
});

test.each([
  [{ fabric: ultra({ ecn: { kmin: "1bdp", kmax: "1bdp" } }) }, /^fabric.ecn: kmin can never be reached/],
  [{ fabric: { ecn: { kmin: "1GB", kmax: "1GB" } } }, /^fabric.ecn: kmin can never be reached/],
  [{ fabric: ultra(), transport: { congestion: { kind: "timely", lowRtt: "40us" } } }, /lowRtt can never be reached/],
  [{ fabric: ultra(), transport: { congestion: { kind: "rocc", target: "10us" } } }, /target can never be reached/],
  [{ transport: { pacing: false } }, /^transport.pacing: .*"dcqcn" has no window/],
  [{ transport: { pacing: false, congestion: "rocc" } }, /^transport.pacing: .*"rocc" has no window/],
  [{ transport: { pacing: false, congestion: { kind: "none", rate: "50%" } } }, /^transport.pacing/],
  [{ transport: { balancing: "spray", nackInterval: "5us" } }, /^transport.nackInterval: .*selective repeat/],
])("%j could not act, and is refused", (changes, message) => {
  expect(() => modelOf(changes)).toThrow(message);
});

test("no control's defaults are refused, however short the queue or long the links", () => {
  const fabrics = [
    ultra({ queue: 0 }),
    { buffer: "40MB", pfc: { kind: "off", alpha: 0.001 } },
    { kind: "rapidio", buffers: 1 },
  ];
  for (const congestion of ["dcqcn", "dctcp", "timely", "rocc", "nscc"]) {
    for (const delay of ["10ns", "1ms"]) {
      const topology = { kind: "star", hosts: 2, delay };
      for (const fabric of fabrics)
        expect(() => modelOf({ topology, fabric, transport: { congestion } })).not.toThrow();
    }
  }
});

test("a plug-in's default follows the queue, and a given value is taken as it is", () => {
  const seen = [];
  const mine = defineCongestionControl({
    name: "mine",
    summary: "",
    params: { above: param.time("30us", "", { defaultAtMost: ({ queuePs }) => queuePs / 2 }) },
    create({ above }, { lineRateBps, queuePs }) {
      seen.push([above, queuePs]);
      return { rateBps: lineRateBps, windowBytes: 1e5 };
    },
  });
  const run = (fabric, above) =>
    simulate(
      { ...INCAST, workload: flows([0, 1, 1]), fabric, transport: { congestion: { kind: "mine", above } } },
      { congestion: [mine] },
    );
  run("roce");
  run(ultra({ queue: "8us" }));
  run(ultra({ queue: "8us" }), "7us");
  expect(seen).toEqual([
    [30e6, undefined],
    [4e6, 8e6],
    [7e6, 8e6],
  ]);
});

test.each(["rocc", "facc"])("jobs that give %s different parameters need a lane each", (kind) => {
  const job = (src, target, lane) => ({
    lane,
    hosts: "all",
    transport: { congestion: { kind, target } },
    workload: flows([src, 0, "2MB"]),
  });
  expect(() => modelOf({ jobs: [job(1, "9us", 0), job(2, "8us", 0)] })).toThrow(
    /^jobs.1.transport.congestion: .* different parameters/,
  );
  const [first, second] = simulate({ ...INCAST, jobs: [job(1, "9us", 0), job(2, "8us", 1)] }).summary.jobs;
  expect(first.durationUs / second.durationUs).toBeCloseTo(1, 0);
});

test("Ultra Ethernet's packets have 122 bytes of headers, and its ACKs 98 with their bitmap", () => {
  const { results } = simulate({
    topology: { kind: "star", hosts: 2 },
    fabric: ultra(),
    workload: flows([0, 1, 1000]),
  });
  expect([...results.ports.wireBytes.slice(0, 2)]).toEqual([1122, 98]);
});
