import { expect, test } from "vitest";
import { inspectFile } from "../../src/formats/inspect.js";
import { expectRefusal, fromText } from "./helpers.js";
import { CSV_FLOWS, MATRIX, NS3_FLOWS, NS3_TOPOLOGY, SIZES, TOPO } from "./samples.js";

const inspect = fromText(inspectFile);

test.each([
  [{ format: "ns3-topology", hosts: 3, switches: 1, links: 4, minRateGbps: 1, maxDelayUs: 2 }, NS3_TOPOLOGY],
  [{ format: "htsim-topology", hosts: 12, switches: 11, links: 30 }, TOPO],
  [{ format: "csv", ranks: 4, sends: 2, sendBytes: 1_002_500, collectives: 0, lastStartUs: 1.5 }, CSV_FLOWS],
  [{ format: "csv", ranks: 2, sends: 1 }, "src,dst,size\nhost7,host9,1\n"],
  [{ format: "csv", ranks: 0, sends: 0, sendBytes: 0 }, "src,dst,size\n"],
  [{ format: "ns3-flows", ranks: 3, sends: 3, sendBytes: 1_064_500, senders: 2, firstStartUs: 2e6 }, NS3_FLOWS],
  [{ format: "htsim-matrix", ranks: 8, sends: 4, sendBytes: 10_000, triggeredSends: 2 }, MATRIX],
  [{ format: "size-distribution", meanBytes: 1250, medianBytes: 1000, maxBytes: 3000, points: 3 }, SIZES],
  [{ format: "ns3-config" }, "ENABLE_QCN 1\nTOPOLOGY_FILE mix/topology.txt\n"],
  [{ format: "scenario" }, "topology: star\njobs:\n  - workload: incast\n"],
  [{ format: "scenario" }, '{"topology":"star","jobs":[]}'],
])("finds %j", (facts, text) => expect(inspect(text).facts).toMatchObject(facts));

test("lists the nodes of a topology", () => {
  expect(inspect(NS3_TOPOLOGY).nodes.slice(0, 2)).toEqual([
    { number: 0, name: "host0", kind: "host" },
    { number: 1, name: "switch1", kind: "switch" },
  ]);
});

test("lists the supported formats for an unknown or empty file", () => {
  expectRefusal(() => inspect("\nDear reader\n"), 2, /"Dear reader".*ns-3 topology.*CSV.*fabricsim scenario/);
  expectRefusal(() => inspect("# nothing\n"), 1, /empty.*htsim connection matrix/);
  expectRefusal(() => inspect("1 ".repeat(600_000)), 1, /longer than the limit/);
});
