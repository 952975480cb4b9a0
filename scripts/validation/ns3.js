import { join } from "node:path";
import {
  fabricsim,
  inScratchFolder,
  mean,
  median,
  percentile,
  readFields,
  referenceCases,
  relativeError,
  runScenario,
  SHARED,
} from "./harness.js";

export const NS3_CASES = referenceCases("ns3", /_(?:hpcc|dctcp|timely|nocc|dcqcn|dcqcnwin)(?:_s\d+)?$/);

const DETERMINISTIC = { seeds: [1], tolerance: { mean: 0.05, p99: 0.1 } };
export const RANDOM_MARKS = { seeds: [1, 2, 3, 4, 5], tolerance: { mean: 0.1, p99: 0.15 } };

/** Reads `fct.txt` and `pfc.txt`. A flow is known by its addresses, ports and size. */
function readRun(folder) {
  const flows = readFields(join(folder, "fct.txt")).map((fields) => [
    fields.slice(0, 5).join(" "),
    { fctNs: Number(fields[6]), standaloneNs: Number(fields[7]) },
  ]);
  const pauses = readFields(join(folder, "pfc.txt")).filter((fields) => fields[4] === "1").length;
  return { flows: new Map(flows), pauses };
}

/** Slowdowns are taken over the peer's standalone times and clamped at 1, as its analysis does. */
function measure(run, peer) {
  if (run.flows.size !== peer.flows.size) throw new Error(`${run.flows.size} flows finished, not ${peer.flows.size}`);
  const pairs = [...peer.flows].map(([name, theirs]) => {
    if (!run.flows.has(name)) throw new Error(`The flow ${name} is missing`);
    return { ours: run.flows.get(name), theirs };
  });
  const slowdowns = pairs.map(({ ours, theirs }) => Math.max(1, ours.fctNs / theirs.standaloneNs));
  return {
    mean: mean(slowdowns),
    p99: percentile(slowdowns, 0.99),
    flowError: mean(pairs.map(({ ours, theirs }) => Math.abs(relativeError(ours.fctNs, theirs.fctNs)))),
    pauses: run.pauses,
    otherStandalones: pairs.filter(({ ours, theirs }) => ours.standaloneNs !== theirs.standaloneNs).length,
  };
}

/** Each of our figures is the median over the seeds. */
export function compareWithNs3(name) {
  const reference = join(SHARED, "reference/ns3", name);
  const { seeds, tolerance } = name.includes("_dcqcn") ? RANDOM_MARKS : DETERMINISTIC;
  return inScratchFolder(async (folder) => {
    const peer = readRun(reference);
    const warnings = await fabricsim(["import", "ns3", join(reference, "config.txt"), "-o", "scenario.yaml"], folder);
    const runs = [];
    for (const seed of seeds) {
      runs.push(measure(readRun(await runScenario(folder, "--seed", String(seed), "--export", "ns3")), peer));
    }
    const theirs = measure(peer, peer);
    const ours = Object.fromEntries(Object.keys(theirs).map((key) => [key, median(runs.map((run) => run[key]))]));
    const error = {
      mean: relativeError(ours.mean, theirs.mean),
      p99: relativeError(ours.p99, theirs.p99),
      flow: ours.flowError,
    };
    return { name, flows: peer.flows.size, ours, theirs, error, tolerance, warnings };
  });
}
