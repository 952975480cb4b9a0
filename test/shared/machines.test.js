import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, expect, test } from "vitest";
import { readIoTrace } from "../../src/formats/darshan/trace.js";
import { inspectFile } from "../../src/formats/inspect.js";
import { readTopologyFile } from "../../src/formats/topology-file.js";
import { simulate } from "../support/simulate.js";

const root = fileURLToPath(new URL("../../../shared/samples", import.meta.url));
const rows = existsSync(root) ? readFileSync(join(root, "SOURCES.tsv"), "utf8").split("\n") : [];
const samples = (pattern) =>
  rows.map((row) => row.split("\t")).flatMap((row) => (pattern.test(row[0]) ? [[row[0], row[5]]] : []));
const ignore = () => {};
const inspect = (file) => inspectFile(join(root, file), ignore);
const pairs = (counts) =>
  Object.entries(counts)
    .sort()
    .map((pair) => pair.join(" "))
    .join(", ");

describe.skipIf(!existsSync(root))("real machines", () => {
  test.each(samples(/^ibnetdiscover\//))("%s has its listed facts", (file, listed) => {
    const { facts: f, nodes } = inspect(file);
    const found = [
      `switches=${f.switches}`,
      `CAs=${f.adapters} (aggregation nodes ${f.aggregationNodes}, CAs with 2+ cabled ports ${f.multiPortAdapters})`,
      `cables=${f.cables} (switch-switch ${f.switchCables} over ${f.switchPairs} pairs, loopback ${f.loopbackCables}, between switches equally far from a host ${f.sameLevelCables})`,
      `speeds ${pairs(f.speeds)}`,
      `switches by hops to nearest host ${pairs(f.switchesByHopsToHost)}`,
      `listed from one end only=${f.cablesListedOnce}`,
      `referenced but undefined nodes=${f.unlistedNodes}`,
      `distinct CA descriptions=${f.adapterDescriptions}, distinct first words=${f.descriptionFirstWords}`,
    ];
    if (f.layout === "ports") {
      found.push(`uncabled port lines=${f.uncabledPorts}; DR path lines=${f.progressLines} (CAs counted by port GUID)`);
    }
    expect(found.join("; ")).toBe(listed);
    expect([f.hosts, f.links]).toEqual([f.adapters - f.aggregationNodes, f.cables - f.aggregationNodes]);
    expect(new Set(nodes.map(({ name }) => /^[\w./-]+$/.exec(name)[0])).size).toBe(f.hosts + f.switches);
  });

  test.each(samples(/^slurm\//))("%s has its listed facts", (file, listed) => {
    const f = inspect(file).facts;
    expect(
      `switches=${f.switches} (with Nodes ${f.leafSwitches}); blocks=${f.blocks}; distinct nodes=${f.hosts}; nodes under 2+ switches=[${f.multiLeafHosts || ""}]; parent-child switch entries=${f.childEntries}; roots=${f.rootSwitches}; undefined children=${f.undefinedSwitches}`,
    ).toBe(listed);
  });

  test.each(samples(/^(?:ibnetdiscover|slurm)\//))("%s carries a permutation, if it has switches", (file, listed) => {
    const read = () => readTopologyFile(join(root, file), ignore).topology;
    if (listed.startsWith("switches=0")) return expect(read).toThrow(/no switches/);
    const workload = { kind: "permutation", size: "20KB" };
    expect(simulate({ topology: read(), fabric: { kind: "infiniband" }, workload }).summary.status).toBe("complete");
  });

  test.each(samples(/\.dxt\.txt$/))("%s has its listed facts", (file, listed) => {
    const f = inspect(file).facts;
    const operations = ["mpiio", "posix"].flatMap((module) =>
      ["read", "write"]
        .filter((kind) => f[module][`${kind}s`] > 0)
        .map((kind) => `X_${module.toUpperCase()} ${kind} ${f[module][`${kind}s`]}/${f[module][`${kind}Bytes`]}`),
    );
    expect(
      `nprocs=${f.ranks}; ranks with I/O=${f.ranksWithIo}; hosts=${f.hosts}; files=${f.files}; ops/bytes: ${operations.join(", ")}; POSIX bytes by fs_type: ${pairs(f.posixBytesByFileSystem)}; time ${f.firstStartUs / 1e6}..${f.lastEndUs / 1e6} s`,
    ).toBe(listed);
    const bytes = readIoTrace(join(root, file), ignore).ranks.flatMap(({ requests }) => [...requests.bytes]);
    expect([bytes.length, bytes.reduce((sum, size) => sum + size)]).toEqual([f.sends, f.sendBytes]);
  });

  test.each(samples(/\.parser\.txt$/))("%s has its listed facts", (file, listed) => {
    const f = inspect(file).facts;
    const bytes = ["MPIIO", "POSIX", "STDIO"].map((name) => {
      const { readBytes, writeBytes } = f[name.toLowerCase()];
      return `${name}_BYTES_READ ${readBytes}, ${name}_BYTES_WRITTEN ${writeBytes}`;
    });
    expect(`nprocs=${f.ranks}; ${bytes.join(", ")}; byte counters with rank -1=${f.sharedByteCounters}`).toBe(listed);
  });
});
