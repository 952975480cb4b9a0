import { join } from "node:path";
import {
  fabricsim,
  inScratchFolder,
  mean,
  readFields,
  readTable,
  referenceCases,
  relativeError,
  runScenario,
  SHARED,
} from "./harness.js";

export const HTSIM_CASES = referenceCases("htsim", /^roce_/);

/** From here up, enough flows collide for the luck of the hash to average out. */
const MANY_HOSTS = 1024;

/** `ours` has the seed of the case's flags. `otherSeeds` are tried on fabrics of up to 1,024 hosts. */
export function compareWithHtsim(name, otherSeeds = []) {
  const reference = join(SHARED, "reference/htsim", name);
  const flags = readFields(join(reference, "args.txt")).flat();
  const hosts = Number(flags[flags.indexOf("-nodes") + 1]);
  const peerFlows = readTable(join(reference, "fct.tsv"), "\t");
  const theirs = { flows: peerFlows.length, meanUs: mean(peerFlows.map((flow) => flow.finish_us - flow.start_us)) };
  return inScratchFolder(async (folder) => {
    const warnings = await fabricsim(
      ["import", "htsim", "-o", join(folder, "scenario.yaml"), "--", ...flags],
      reference,
    );
    const run = async (...options) => {
      const flows = readTable(join(await runScenario(folder, ...options), "flows.csv"));
      return { flows: flows.length, meanUs: mean(flows.map((flow) => flow.fct_us)) };
    };
    const ours = await run();
    const seedMeansUs = [ours.meanUs];
    for (const seed of hosts <= MANY_HOSTS ? otherSeeds : []) seedMeansUs.push((await run("--seed", `${seed}`)).meanUs);
    const error = { mean: relativeError(ours.meanUs, theirs.meanUs) };
    const tolerance = { mean: theirs.flows === 1 ? 0.001 : hosts >= MANY_HOSTS ? 0.05 : 0.12 };
    return { name, hosts, ours, theirs, seedMeansUs, error, tolerance, warnings };
  });
}
