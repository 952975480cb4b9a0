import { costTable } from "./models.js";

const on = (k, workload) => ({ topology: { kind: "fat-tree", k }, jobs: [{ workload }] });

/** The first is the yardstick for the cost of a packet. */
const CASES = {
  "Permutation of 8 MB, 1,024 hosts": on(16, { kind: "permutation", size: "8MB" }),
  "Ring all-reduce of 16 MiB, 1,024 hosts": on(16, { kind: "all-reduce", size: "16MiB" }),
  "All-to-all of 4 MiB, 1,024 hosts": on(16, { kind: "all-to-all", size: "4MiB" }),
  "Ring all-reduce of 8 MiB, 128 hosts, 2 iterations": on(8, { kind: "all-reduce", size: "8MiB", iterations: 2 }),
  "The same, 20 iterations": on(8, { kind: "all-reduce", size: "8MiB", iterations: 20 }),
};

export const collectives = ({ folder }) => costTable(CASES, folder);
