import { join } from "node:path";
import { mean, median, percentile } from "../validation/harness.js";
import { distinct, resultsIn, run, studyAxes, sweep } from "./runs.js";

const RIVALS = ["dcqcn", "timely", "hpcc", "rocc"];
const SCHEMES = ["facc", ...RIVALS];

const code = (name) => `\`${name}\``;
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const short = (value) => (value >= 100 ? value.toFixed(0) : value.toPrecision(3));
const flowsOf = (...list) => ({
  kind: "flows",
  list: list.map(([src, dst, size, start]) => ({ src, dst, size, start })),
});
const fctsOf = ({ rows }, keep) => rows.filter(keep).map((flow) => flow.fct_us);
const ofJob = (name) => (flow) => flow.job === name;
const isSmall = (flow) => flow.bytes < 1e5;
const isLarge = (flow) => flow.bytes > 1e6;

async function cases(folder) {
  const scenario = (topology, workload, transport) => ({ topology, transport, jobs: [{ workload }] });
  const facc = { congestion: "facc" };
  const rows = [];
  for (const [senders, gbps] of [
    [8, 100],
    [32, 100],
    [128, 100],
    [48, 25],
    [48, 400],
  ]) {
    const star = { kind: "star", hosts: senders + 1, rate: `${gbps}Gbps` };
    const result = await run(folder, scenario(star, { kind: "incast", size: "4MB" }, facc));
    const boundUs = ((senders * 4e6 + 82 * result.packets.data) * 8) / gbps / 1e3;
    const [firstUs, lastUs] = [Math.min, Math.max].map((pick) => pick(...fctsOf(result, Boolean)));
    rows.push([
      `Incast of ${senders} × 4 MB at ${gbps} Gb/s`,
      `Last flow at ${(lastUs / boundUs).toFixed(3)} of the link's bound, first at ${(firstUs / lastUs).toFixed(3)} of the last; ${result.packets.dropped} dropped`,
    ]);
  }

  const twoLeaves = { kind: "leaf-spine", leaves: 2, spines: 1, hostsPerLeaf: 17, uplinkRate: "400Gbps" };
  const crowd = Array.from({ length: 16 }, (_, src) => [src, 17, "8MB"]);
  const bystander = await run(folder, scenario(twoLeaves, flowsOf(...crowd, [16, 18, "4MB", "500us"]), facc));
  rows.push([
    "4 MB bystander to 16 × 8 MB, over one 400 Gb/s spine",
    `Slowdown ${bystander.rows[16].slowdown.toFixed(3)}`,
  ]);

  const leafSpine = { kind: "leaf-spine", leaves: 8, spines: 8, hostsPerLeaf: 8 };
  for (const balancing of ["spray", "libra"]) {
    const { flows } = await run(
      folder,
      scenario(leafSpine, { kind: "permutation", size: "8MB" }, { ...facc, balancing }),
    );
    rows.push([
      `Permutation of 8 MB on 64 hosts, with ${code(balancing)}`,
      `Largest slowdown ${flows.slowdown.max.toFixed(3)}`,
    ]);
  }

  const search = { kind: "poisson", sizes: "web-search", load: 0.6, duration: "10ms" };
  const both = [];
  for (const congestion of ["facc", "dcqcn"]) both.push(await run(folder, scenario(leafSpine, search, { congestion })));
  const tails = both.map(({ rows: all }) =>
    short(
      percentile(
        all.filter(isSmall).map((flow) => flow.slowdown),
        0.99,
      ),
    ),
  );
  const means = both.map((result) => short(mean(fctsOf(result, isLarge))));
  rows.push(["Web search at 60% on 64 hosts, under 100 KB", `p99 slowdown ${tails[0]}, against DCQCN's ${tails[1]}`]);
  rows.push(["The same, over 1 MB", `Mean FCT ${means[0]} us, against ${means[1]}`]);
  return { header: ["Case", "Result"], rows };
}

/** The groups of flows whose completion times are compared in an experiment. */
function groupsOf(experiment, { rows }) {
  if (!experiment.startsWith("search")) return distinct(rows, "job").map((job) => [job, ofJob(job)]);
  return [
    ["under 100 KB", isSmall],
    ["over 1 MB", isLarge],
    ["incasts", ofJob("incasts")],
  ];
}

function comparisons(experiments, resultOf) {
  const comparison = (name, [own, ...rivals]) => {
    const reductions = [...rivals, Math.min(...rivals)].map((us) => 1 - own / us);
    return { name, timesUs: [own, ...rivals], reductions };
  };
  return experiments.flatMap((experiment) => {
    const results = SCHEMES.map((scheme) => resultOf(experiment, scheme));
    if (results[0].jobs[0].step)
      return comparison(
        `${code(experiment)}: the whole collective`,
        results.map(({ durationUs }) => durationUs),
      );
    return groupsOf(experiment, results[0]).flatMap(([group, keep]) => {
      const fcts = results.map((result) => fctsOf(result, keep));
      const statistics = Object.entries({ mean, p99: (values) => percentile(values, 0.99) });
      return statistics
        .slice(0, fcts[0].length > 2 ? 2 : 1)
        .map(([statistic, of]) => comparison(`${code(experiment)}: ${group}, ${statistic}`, fcts.map(of)));
    });
  });
}

/** What each part of the design is for. */
const EFFECTS = [
  [
    "Settling in `joins` (us)",
    "joins",
    ({ convergence }) => `${convergence.unsettled > 0 ? "> " : ""}${short(convergence.settlingUs.mean)}`,
  ],
  ["Unsettled", "joins", ({ convergence }) => `${convergence.unsettled} of ${convergence.phases}`],
  [
    "Peak queue in `burst-32` (KB)",
    "burst-32",
    ({ links }) => short(Math.max(...links.map((link) => link.peak_queue_bytes)) / 1000),
  ],
  ["Mean packet delay there (us)", "burst-32", ({ packets }) => short(packets.delayUs.mean)],
  ["Pauses in `burst-128`", "burst-128", ({ packets }) => packets.pauses],
  ["Victim's slowdown", "victim", ({ jobs }) => short(jobs[1].slowdown.mean)],
  ["Its notifications", "victim", ({ jobs }) => jobs[1].notifications],
  [
    "FCT over two bottlenecks, against one",
    "two-bottlenecks",
    ({ jobs }) => short(jobs[0].fctUs.mean / jobs[1].fctUs.mean),
  ],
  ["Largest slowdown in `sprayed`", "sprayed", ({ flows }) => short(flows.slowdown.max)],
];

export async function tables(folder) {
  const runs = await sweep(folder, "facc", { sweep: studyAxes("facc") });
  const resultOf = (experiment, scheme) =>
    resultsIn(join(folder, runs.find((one) => one.experiment === experiment && one.scheme === scheme).folder));
  const compared = comparisons(distinct(runs, "experiment"), resultOf);
  return {
    cases: await cases(folder),
    reductions: {
      header: ["Against", "Largest reduction", "Where", "Median", "FACC loses"],
      rows: [...RIVALS.map(code), "The best of them"].map((rival, at) => {
        const all = compared.map(({ reductions }) => reductions[at]);
        const best = all.indexOf(Math.max(...all));
        const losses = `${all.filter((share) => share < 0).length} of ${all.length}`;
        return [rival, percent(all[best]), compared[best].name, percent(median(all)), losses];
      }),
    },
    rivals: {
      header: ["FCT (us)", ...SCHEMES.map(code), "FACC loses by"],
      rows: compared.map(({ name, timesUs, reductions }) => [
        name,
        ...timesUs.map(short),
        reductions.at(-1) < 0 ? percent(-reductions.at(-1)) : "",
      ]),
    },
    effects: {
      header: ["Scheme", ...EFFECTS.map(([title]) => title)],
      rows: distinct(runs, "scheme").map((scheme) => [
        code(scheme),
        ...EFFECTS.map(([, experiment, show]) => show(resultOf(experiment, scheme))),
      ]),
    },
  };
}
