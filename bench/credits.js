import { readFileSync } from "node:fs";
import { parse } from "yaml";
import { costTable } from "./models.js";

const on = (fabric, workload) => ({ topology: { kind: "fat-tree", k: 16 }, fabric, jobs: [{ workload }] });
const permutation = { kind: "permutation", size: "4MB" };

function largeStudy() {
  const { fabric, jobs } = parse(readFileSync(new URL("../examples/interference.yaml", import.meta.url), "utf8"), {
    merge: true,
  });
  const scaled = ({ workload, ...job }) => ({
    ...job,
    hosts: 612,
    workload: workload.servers ? { ...workload, servers: 72 } : workload,
  });
  return {
    topology: { kind: "fat-tree", pods: 4, leavesPerPod: 18, hostsPerLeaf: 18 },
    fabric,
    jobs: jobs.map(scaled),
  };
}

/** The first is the yardstick for the cost of a packet. */
export const credits = ({ folder }) =>
  costTable(
    {
      "RoCE, permutation of 4 MB, 1,024 hosts": on("roce", permutation),
      "The same on InfiniBand": on("infiniband", permutation),
      "RapidIO, permutation of 250 KB": on("rapidio", { ...permutation, size: "250KB" }),
      "MPI and I/O together on 1,296 hosts": largeStudy(),
    },
    folder,
  );
