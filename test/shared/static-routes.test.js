import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, expect, test } from "vitest";
import { readTopologyFile } from "../../src/formats/topology-file.js";
import { BY_DESTINATION, Router } from "../../src/routing/router.js";
import { hostsOf } from "../../src/topology/topology.js";
import { followRoutes, staticHops } from "../support/channel-graph.js";
import { flows, simulate } from "../support/simulate.js";

const root = fileURLToPath(new URL("../../../shared/samples", import.meta.url));
const MOST_HOSTS = 24;

describe.skipIf(!existsSync(root))("routes on real machines", () => {
  test.each([
    "ibnetdiscover/lab-loopback-edr.txt",
    "ibnetdiscover/manpage-sdr.txt",
    "ibnetdiscover/nvidia-dgx-ndr.txt",
    "ibnetdiscover/ports-avakas.txt",
    "ibnetdiscover/ports-plafrim.txt",
    "ibnetdiscover/psmn-x5-qdr.txt",
    "slurm/psmn-x5.conf",
    "slurm/topograph-3tier.conf",
  ])("%s has no credit loop, and completes an all-to-all with small buffers", (file) => {
    const { topology } = readTopologyFile(join(root, file), () => {});
    const all = hostsOf(topology);
    const hosts = all.filter((_, at) => at % Math.ceil(all.length / MOST_HOSTS) === 0);
    const workload = flows(
      ...hosts.flatMap((src) => hosts.filter((dst) => dst !== src).map((dst) => [src, dst, 2048])),
    );
    const runs = ["d-mod-k", "adaptive"].map((balancing) =>
      simulate({ topology, fabric: { kind: "rapidio", buffers: 2 }, transport: { balancing }, workload }),
    );
    expect(runs.map(({ summary }) => summary.status)).toEqual(["complete", "complete"]);
    const { routes } = runs[0].results.model;
    const paths = followRoutes(routes.wiring, staticHops(new Router(routes), BY_DESTINATION));
    expect(paths).toMatchObject({ hasCycle: false, lost: 0 });
  });
});
