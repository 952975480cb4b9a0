import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parse } from "csv-parse/sync";
import { describe, expect, test } from "vitest";
import { readFlowFile } from "../../src/formats/flow-file.js";
import { inspectFile } from "../../src/formats/inspect.js";

const root = fileURLToPath(new URL("../../../shared", import.meta.url));
const ignore = () => {};
const factsOf = (...parts) => inspectFile(join(root, ...parts), ignore).facts;

function table(...parts) {
  if (!existsSync(root)) return [];
  return parse(readFileSync(join(root, ...parts)), {
    delimiter: "\t",
    columns: true,
    quote: false,
    relax_column_count: true,
  });
}

function samples(pattern) {
  return table("samples", "SOURCES.tsv")
    .filter(({ file }) => pattern.test(file))
    .map(({ file, facts }) => [file, Object.fromEntries(facts.split("; ").map((fact) => fact.split("=")))]);
}

describe.skipIf(!existsSync(root))("files of other simulators", () => {
  test.each(samples(/^conweave\//))("%s", (file, stated) => {
    const warnings = [];
    const { facts } = inspectFile(join(root, "samples", file), (message) => warnings.push(message));
    const expected = stated.links
      ? { format: "ns3-topology", hosts: +stated.hosts, switches: +stated.switches, links: +stated.links }
      : { format: "ns3-flows", sends: +stated.flows, sendBytes: +stated.bytes, senders: +stated["distinct sources"] };
    expect(facts).toMatchObject(expected);
    const surplus = stated[`tokens after the declared ${stated.links ? "links" : "flows"}`];
    expect(warnings).toHaveLength(surplus === "0" ? 0 : 1);
    if (stated.flows) expect(`${facts.firstStartUs / 1e6}`).toBe(stated["first/last start s"].split("/")[0]);
  });

  test.each(samples(/^cdf\//))("%s", (file, stated) => {
    const facts = factsOf("samples", file);
    expect(facts).toMatchObject({ points: +stated.points, maxBytes: +stated["max size"] });
    expect(Math.abs(facts.meanBytes - stated["mean linear"])).toBeLessThan(0.051);
  });

  const REFUSED = { "htsim/a2a_bad_counts.cm": /Connections is 3,600/, "htsim/collateral_incast2.cm": /for ever/ };
  test.each(samples(/^htsim\/.*\.(cm|tm|topo)$/))("%s", (file) => {
    const text = readFileSync(join(root, "samples", file), "utf8");
    const nodes = +/Nodes (\d+)/.exec(text)[1];
    const sizes = [...text.matchAll(/ size (\d+)/g)].map((match) => +match[1]);
    const workload = { ranks: nodes, sends: sizes.length, sendBytes: sizes.reduce((a, b) => a + b, 0) };
    if (file in REFUSED) expect(() => factsOf("samples", file)).toThrow(REFUSED[file]);
    else expect(factsOf("samples", file)).toMatchObject(file.endsWith(".topo") ? { hosts: nodes } : workload);
  });

  test.each([
    ["test.topo", 4 + 4 + 4, 8 + 8 + 16],
    ["leaf_spine_tiny.topo", 4 + 2, 32 + 8],
    ["fat_tree_128_4os.topo", 32 + 32 + 4, 128 + 128 + 32],
  ])("%s has %i switches and %i links", (file, switches, links) => {
    expect(factsOf("samples", "htsim", file)).toMatchObject({ switches, links });
  });

  test.each(table("reference", "ns3", "index.tsv"))("ns-3 run $case", ({ case: name, flows: count }) => {
    const folder = join("reference", "ns3", name);
    expect(factsOf(folder, "config.txt").format).toBe("ns3-config");
    expect(factsOf(folder, "topology.txt").format).toBe("ns3-topology");
    const { flows } = readFlowFile(join(root, folder, "flow.txt"), "us", ignore);
    expect(flows.count).toBe(+count);

    // Each flow that the simulator finished is one of ours, down to its ports.
    const read = new Set(
      Array.from(flows.src, (src, i) => `${src} ${flows.dst[i]} ${flows.ports[i]} ${flows.bytes[i]}`),
    );
    const host = (address) => (Number.parseInt(address, 16) >> 8) & 0xffff;
    const finished = parse(readFileSync(join(root, folder, "fct.txt")), { delimiter: " ", trim: true });
    const keys = finished.map(
      ([src, dst, from, to, bytes]) => `${host(src)} ${host(dst)} ${from | (to << 16)} ${bytes}`,
    );
    expect(keys.filter((key) => !read.has(key)).slice(0, 3)).toEqual([]);
  });

  test.each(table("reference", "htsim", "index.tsv").filter((run) => run.saved === "True"))(
    "htsim run $case",
    (run) => {
      const folder = join("reference", "htsim", run.case);
      const inputs = readdirSync(join(root, folder)).filter((name) => /\.(cm|topo)(\.gz)?$/.test(name));
      expect(inputs).not.toEqual([]);
      for (const name of inputs) {
        const expected = name.endsWith(".topo") ? { hosts: +run.hosts } : { ranks: +run.hosts, sends: +run.flows };
        expect(factsOf(folder, name)).toMatchObject(expected);
      }
    },
  );
});
