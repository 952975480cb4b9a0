import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fabricsim, mean } from "../validation/harness.js";

/** The pause below which 66 clients fill the links of 12 servers: (1 MiB / 12.5 GB/s) x (66 / 12 - 1). */
const THRESHOLD_US = 377;

const fixed = (value) => value.toFixed(value >= 10 ? 1 : 2);
const io = (settings) => Object.fromEntries(Object.entries(settings).map(([key, value]) => [`jobs.io.${key}`, value]));

const CASE_HEADER = ["MPI mean", "MPI p99", "MPI max", "I/O mean", "I/O alone (us)"];

function figures([mpi, other]) {
  return [mpi.slowdown.mean, mpi.slowdown.p99, mpi.slowdown.max, other.slowdown.mean, other.aloneUs.mean];
}

const caseRow = (label, jobs) => [label, ...figures(jobs).map(fixed)];

function heatMap({ axes: [messages, requests], cases }) {
  const cell = (...labels) => cases.find((one) => one.labels.join() === labels.join()).jobs;
  return {
    header: ["Message", ...["MPI", "I/O"].flatMap((job) => requests.labels.map((size) => `${job}, ${size} requests`))],
    rows: messages.labels.map((message) => [
      message,
      ...[0, 1].flatMap((job) => requests.labels.map((request) => fixed(cell(message, request)[job].slowdown.mean))),
    ]),
  };
}

function remedyTable({ jobs: [mpi], remedies }) {
  const excess = ({ mean: meanUs }) => meanUs - mpi.aloneUs.mean;
  const row = (name, [own, other]) => [
    name,
    ...[own.mean, own.p99].map(fixed),
    `${Math.round(100 * (1 - excess(own) / excess(mpi.togetherUs)))}%`,
    fixed(other.mean),
  ];
  const tried = remedies.filter(({ applies }) => applies);
  return {
    header: ["Remedy, by rank", "MPI mean (us)", "MPI p99 (us)", "Excess removed", "I/O mean (us)"],
    rows: [
      row(
        "None",
        tried[0].jobs.map(({ beforeUs }) => beforeUs),
      ),
      ...tried.map(({ name, jobs }) =>
        row(
          `\`${name}\``,
          jobs.map(({ afterUs }) => afterUs),
        ),
      ),
    ],
  };
}

export async function tables(folder) {
  const study = async (...flags) => {
    await fabricsim(["interference", "interference", "--out", ".", ...flags], folder);
    return JSON.parse(readFileSync(join(folder, "interference.json"), "utf8"));
  };
  const variants = async (settings) => {
    const { cases } = await study("--sweep", "--set", `sweep=${JSON.stringify({ case: settings })}`);
    return cases.map(({ labels, jobs }) => caseRow(labels[0], jobs));
  };

  const first = await study("--remedies");
  const seeds = [first, ...(await study("--seed", "2", "--seeds", "4")).cases].map(({ jobs }) => jobs);
  const means = CASE_HEADER.map((_, column) => fixed(mean(seeds.map((jobs) => figures(jobs)[column]))));
  const controls = await variants({
    "Control: pairs in place of I/O": io({
      workload: { kind: "pairs", size: "1MiB", interval: "330us", iterations: 14 },
    }),
    "The fabric's default host": { fabric: "infiniband" },
    "200 messages a rank": {
      "jobs.mpi.background": false,
      "jobs.mpi.start": "1ms",
      "jobs.mpi.workload.iterations": 200,
      ...io({ background: true, "workload.iterations": 1 }),
      measure: { from: "1ms" },
    },
  });
  // Each has enough iterations to outlast the measured period.
  const pauses = [
    [0.5, 18],
    [1, 13],
    [2, 8],
    [4, 5],
    [8, 3],
  ].map(([times, iterations]) => [
    `I/O ${times} t*`,
    io({ "workload.interval": `${times * THRESHOLD_US}us`, "workload.iterations": iterations }),
  ]);
  const intervals = await variants({
    ...Object.fromEntries(pauses),
    "MPI 0 us": { "jobs.mpi.workload.interval": 0 },
    "MPI 100 us": { "jobs.mpi.workload.interval": "100us" },
  });
  const clients = [14, 32, 66, 100, 118].map((hosts) => [
    `${hosts} (${Math.round(hosts / 1.32)}%)`,
    io({ hosts, "workload.interval": `${THRESHOLD_US}us`, "workload.iterations": 13 }),
  ]);
  return {
    default: {
      header: ["Placement", ...CASE_HEADER],
      rows: [...seeds.map((jobs, at) => caseRow(`Seed ${at + 1}`, jobs)), ["Mean", ...means]],
    },
    controls: { header: ["Case", ...CASE_HEADER], rows: controls },
    sizes: heatMap(await study("--sweep")),
    intervals: { header: ["Pause", ...CASE_HEADER], rows: intervals },
    clients: { header: ["I/O clients", ...CASE_HEADER], rows: await variants(Object.fromEntries(clients)) },
    remedies: remedyTable(first),
  };
}
