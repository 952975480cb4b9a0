import { readdirSync, readFileSync, statSync } from "node:fs";
import { join, relative } from "node:path";
import { expect } from "vitest";
import { workspace } from "../support/cli.js";

export const INCAST = `topology: { kind: star, hosts: 5 }
jobs:
  - name: in
    workload: { kind: incast, size: 20KB }
`;

/** Its seed decides its traffic, its paths and its marks. */
export const RANDOM = `topology: { kind: leaf-spine, leaves: 2, spines: 2, hostsPerLeaf: 4 }
fabric: { ecn: { kmin: 5KB, kmax: 40KB } }
jobs:
  - workload: { kind: poisson, sizes: ali-storage, load: 0.6, duration: 200us }
measure: { sizeBins: [10KB] }
`;

/** A plug-in with a fixed window, which runs `onCreate` for each flow. */
export const plugin = (onCreate = "") => `import { defineCongestionControl, param } from "fabricsim";
import { existsSync } from "node:fs";
export default defineCongestionControl({
  name: "fixed",
  summary: "A fixed window",
  params: { packets: param.number(2, "Packets in flight", { max: 100 }) },
  create({ packets }, path) {
    ${onCreate};
    return { rateBps: path.lineRateBps, windowBytes: packets * 4096, onAck() {} };
  },
});
`;

/** A workspace whose scenario is s.yaml, and whose sweeps go to out/ unless told otherwise. */
export function study(scenario, files = {}) {
  const space = workspace({ "s.yaml": scenario, ...files });
  const args = (more) => ["sweep", "s.yaml", "--out", "out", ...more];
  const eachFile = (name, describe) => {
    const root = join(space.folder, name);
    const entries = readdirSync(root, { recursive: true }).map((entry) => join(root, entry));
    return Object.fromEntries(entries.map((path) => [relative(root, path), statSync(path).isFile() && describe(path)]));
  };
  return {
    ...space,
    attempt: (...more) => space.run(...args(more)),
    begin: (...more) => space.start(...args(more)),
    sweep(...more) {
      const result = space.run(...args(more));
      expect(result.status, result.stderr).toBe(0);
      return result;
    },
    rows: () => space.csv("out/sweep.csv"),
    /** The text of everything under a folder. */
    tree: (name) => eachFile(name, (path) => readFileSync(path, "utf8")),
    /** These change whenever a file is written. */
    stamps: (name) => eachFile(name, (path) => `${statSync(path).ino} ${statSync(path).mtimeMs}`),
  };
}
