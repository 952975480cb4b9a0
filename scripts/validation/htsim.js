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

export const HTSIM_CASES = referenceCases("htsim", /^(?:roce|uec)_/);

/** From here up, enough flows collide for the luck of the hash to average out. */
const MANY_HOSTS = 1024;

/** With one path for each flow, or few ways up, a few collisions decide the result. */
const LUCKY_UEC_CASES = /_(?:onepath|4to1|leafspine)$/;

function toleranceOf(name, hosts, flows) {
  if (flows === 1) return { mean: 0.001 };
  if (name.startsWith("roce_")) return { mean: hosts >= MANY_HOSTS ? 0.05 : 0.12 };
  return LUCKY_UEC_CASES.test(name) ? { mean: 0.12, last: 0.25 } : { mean: 0.05, last: 0.15 };
}

/** `flows` are pairs of a start and a completion time. */
function describe(flows) {
  return {
    flows: flows.length,
    meanUs: mean(flows.map(([, fctUs]) => fctUs)),
    lastUs: flows.reduce((last, [startUs, fctUs]) => Math.max(last, startUs + fctUs), 0),
  };
}

/** `ours` has the seed of the case's flags. `otherSeeds` are tried on fabrics of up to 1,024 hosts. */
export function compareWithHtsim(name, otherSeeds = []) {
  const reference = join(SHARED, "reference/htsim", name);
  const flags = readFields(join(reference, "args.txt")).flat();
  const hosts = Number(flags[flags.indexOf("-nodes") + 1]);
  const peerFlows = readTable(join(reference, "fct.tsv"), "\t");
  const theirs = describe(peerFlows.map((flow) => [flow.start_us, flow.finish_us - flow.start_us]));
  return inScratchFolder(async (folder) => {
    const warnings = await fabricsim(
      ["import", "htsim", "-o", join(folder, "scenario.yaml"), "--", ...flags],
      reference,
    );
    const run = async (...options) => {
      const flows = readTable(join(await runScenario(folder, ...options), "flows.csv"));
      return describe(flows.map((flow) => [flow.start_us, flow.fct_us]));
    };
    const ours = await run();
    const seedMeansUs = [ours.meanUs];
    for (const seed of hosts <= MANY_HOSTS ? otherSeeds : []) seedMeansUs.push((await run("--seed", `${seed}`)).meanUs);
    const error = { mean: relativeError(ours.meanUs, theirs.meanUs), last: relativeError(ours.lastUs, theirs.lastUs) };
    const tolerance = toleranceOf(name, hosts, theirs.flows);
    return { name, hosts, ours, theirs, seedMeansUs, error, tolerance, warnings };
  });
}
