import { costTable } from "./models.js";

const topology = { kind: "leaf-spine", leaves: 8, spines: 4, hostsPerLeaf: 16 };
const jobs = Array.from({ length: 16 }, () => ({
  hosts: 6,
  placement: "random",
  workload: { kind: "parameter-server", size: "4MB" },
}));
const tenants = (kind) => ({ topology, aggregation: { kind, slots: 2048 }, jobs });

/** The first is the yardstick for the cost of a packet. */
const CASES = {
  "RoCE, permutation of 48 MB": { topology, jobs: [{ workload: { kind: "permutation", size: "48MB" } }] },
  "16 tenants on FlexINA": tenants("flexina"),
  "The same on ATP": tenants("atp"),
  "In-network all-reduce of 48 MB": {
    topology,
    jobs: [{ workload: { kind: "all-reduce", size: "48MB", algorithm: "in-network" } }],
  },
};

export const aggregation = ({ folder }) => costTable(CASES, folder);
