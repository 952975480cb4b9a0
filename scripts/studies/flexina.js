import { join } from "node:path";
import { inScratchFolder, mean } from "../validation/harness.js";
import { distinct, exampleOf, resultsIn, run, studyAxes, sweep } from "./runs.js";

/** The paper's largest gain over each rival, where it has one like it. */
const RIVALS = {
  "selective-atp": "1.9",
  "grants-atp": "1.9",
  "selective-a2tp": "1.4",
  "grants-a2tp": "1.4",
  "selective-a2tp-5": "1.4",
  "grants-a2tp-5": "1.4",
  none: "",
  static: "",
  atp: "",
  a2tp: "",
};

/** The runs that are shown in detail, by experiment. */
const DETAILS = {
  "star-ample": ["atp"],
  "star-scarce": ["atp", "selective-atp", "flexina"],
  "link-2": ["grants-atp", "grants-a2tp-5", "no-tail", "priority-1", "flexina", "priority-8", "strict"],
  "link-5": ["grants-atp", "flexina"],
  "link-load": ["grants-atp", "flexina", "no-eviction", "guard-0"],
  "racks-32": ["selective-atp", "flexina"],
};

const code = (text) => `\`${text}\``;
const percent = (share) => `${(100 * share).toFixed(0)}%`;

function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return mean([sorted[(sorted.length - 1) >> 1], sorted[sorted.length >> 1]]);
}

/** The example itself, with ATP's own fragments, under FlexINA and each rival. */
async function twoJobs(folder) {
  const { sweep: _, ...scenario } = exampleOf("flexina");
  const axes = studyAxes("flexina");
  const runs = [["flexina", await run(folder, scenario)]];
  for (const name of Object.keys(RIVALS)) {
    const changes = Object.entries(axes.scheme[name]).map(([path, value]) => [path.split(".")[1], value]);
    const aggregation = { ...scenario.aggregation, ...Object.fromEntries(changes) };
    runs.push([name, await run(folder, { ...scenario, aggregation })]);
  }
  return {
    header: ["Scheme", "First job (us)", "Second job (us)", "Both done, over FlexINA's time"],
    rows: runs.map(([name, { jobs, durationUs }]) => [
      code(name),
      ...jobs.map((job) => job.durationUs.toFixed(0)),
      (durationUs / runs[0][1].durationUs).toFixed(2),
    ]),
  };
}

/** The columns of one run's row among the details. Jobs are classed by what they were for most of their fragments. */
function detailsOf({ jobs, aggregation: memory }) {
  const tenants = jobs.flatMap((job) => job.aggregation ?? []);
  const [ina, ps] = [true, false].map((isIna) => tenants.filter(({ inaShare }) => inaShare > 0.5 === isIna));
  const meanOf = (own, key, show = (value) => value.toFixed(1)) =>
    own.length === 0 ? "" : show(mean(own.map((tenant) => tenant[key])));
  return [
    meanOf(ina, "throughputGbps"),
    meanOf(ps, "throughputGbps"),
    meanOf(ina, "meanWindow"),
    percent(memory.meanUse),
    meanOf(ps, "summedInSwitches", percent),
    ...["collisions", "evictions", "misses"].map((key) => tenants.reduce((sum, tenant) => sum + tenant[key], 0)),
  ];
}

export async function tables(folder) {
  const runs = await sweep(folder, "flexina", { sweep: studyAxes("flexina") });
  const experiments = distinct(runs, "experiment");
  const find = (experiment, scheme) => runs.find((one) => one.experiment === experiment && one.scheme === scheme);
  const grid = (column) => ({
    header: ["Scheme", ...experiments],
    rows: distinct(runs, "scheme").map((scheme) => [
      code(scheme),
      ...experiments.map((experiment) => find(experiment, scheme)[column].toFixed(1)),
    ]),
  });
  const gainsOver = (rival, column) => {
    const gains = experiments.map((own) => find(own, "flexina")[column] / find(own, rival)[column]);
    return [Math.max(...gains), median(gains), Math.min(...gains)].map((gain) => gain.toFixed(2));
  };
  return {
    "two-jobs": await inScratchFolder(twoJobs),
    gains: {
      header: ["Over", "Paper, up to", "Total: largest", "Median", "Least", "Slowest job: largest", "Median", "Least"],
      rows: Object.entries(RIVALS).map(([rival, paper]) => [
        code(rival),
        paper,
        ...gainsOver(rival, "aggregation_total_gbps"),
        ...gainsOver(rival, "aggregation_slowest_gbps"),
      ]),
    },
    total: grid("aggregation_total_gbps"),
    slowest: grid("aggregation_slowest_gbps"),
    details: {
      header: [
        ...["Experiment", "Scheme", "INA job (Gb/s)", "PS job (Gb/s)", "INA window", "Memory in use"],
        ...["PS summed in switches", "Collisions", "Evictions", "Misses"],
      ],
      rows: Object.entries(DETAILS).flatMap(([experiment, schemes]) =>
        schemes.map((scheme) => [
          experiment,
          code(scheme),
          ...detailsOf(resultsIn(join(folder, find(experiment, scheme).folder))),
        ]),
      ),
    },
  };
}
