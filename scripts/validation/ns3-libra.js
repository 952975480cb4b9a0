import { join } from "node:path";
import {
  fabricsim,
  inScratchFolder,
  mean,
  median,
  readFields,
  referenceCases,
  relativeError,
  runScenario,
  SHARED,
} from "./harness.js";
import { RANDOM_MARKS } from "./ns3.js";

export const LIBRA_CASES = referenceCases("ns3", /_(?:libra|spray|ecmpwin)/);

/** The first that fits a case applies. One that differs in mechanism has no tolerance, and only has to finish. */
const KINDS = [
  // Nothing queues, so only framing and the window act.
  { pattern: /^authors_ring/, tolerance: { mean: 0.005, longest: 0.005 } },
  {
    pattern: /_ecmpwin/,
    seeds: RANDOM_MARKS.seeds,
    tolerance: { mean: RANDOM_MARKS.tolerance.mean, longest: RANDOM_MARKS.tolerance.p99 },
  },
  { pattern: /_spray/, differs: "spraying" },
  { pattern: /_libra/, differs: "control" },
];

function readRun(folder) {
  const fctsUs = readFields(join(folder, "fct.txt")).map((fields) => Number(fields[6]) / 1000);
  return { flows: fctsUs.length, mean: mean(fctsUs), longest: Math.max(...fctsUs) };
}

/** Times are in microseconds. Each of our figures is the median over the seeds. */
export function compareWithLibra(name) {
  const reference = join(SHARED, "reference/ns3", name);
  const { seeds = [1], tolerance = {}, differs } = KINDS.find(({ pattern }) => pattern.test(name));
  return inScratchFolder(async (folder) => {
    const warnings = await fabricsim(["import", "ns3", join(reference, "config.txt"), "-o", "scenario.yaml"], folder);
    const runs = [];
    for (const seed of seeds) runs.push(readRun(await runScenario(folder, "--seed", String(seed), "--export", "ns3")));
    const theirs = readRun(reference);
    const ours = Object.fromEntries(Object.keys(theirs).map((key) => [key, median(runs.map((run) => run[key]))]));
    const error = { mean: relativeError(ours.mean, theirs.mean), longest: relativeError(ours.longest, theirs.longest) };
    const flows = Number(readFields(join(reference, "flow.txt"))[0][0]);
    return { name, flows, ours, theirs, error, tolerance, differs, warnings };
  });
}
