import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { fabricsim, mean, readTable } from "../validation/harness.js";
import { distinct, resultsIn, studyAxes, sweep } from "./runs.js";

const SCHEDULES = ["optimal", "virtual-destination", "shift", "random", "same-order"];
const PAPER = { delay: 34.784 / 1.484, overhead: 2 };
const UNIT_BYTES = 256;

const code = (name) => `\`${name}\``;
const short = (value) => (value >= 1000 ? value.toFixed(0) : value.toPrecision(value >= 100 ? 4 : 3));
const most = (rows, of) => rows.reduce((largest, row) => Math.max(largest, of(row)), 0);
const planOf = ({ jobs }) => jobs[0].exchange.plan;
const timeAndDelay = ({ durationUs, packets }) => `${short(durationUs)} / ${short(packets.delayUs.max)}`;
/** In a run of one frame, every message is ready at time 0. */
const fromReadyUs = ({ rows }) => mean(rows.map((flow) => flow.start_us + flow.fct_us));
const boundUsOf = (planned) => planOf(planned).boundSlots * planOf(planned).slotUs;

/** Sweeps an example, and returns its runs, each with its results. */
async function runsOf(parent, example, set) {
  const folder = join(parent, example);
  mkdirSync(folder);
  return (await sweep(folder, example, set)).map((run) => {
    const out = join(folder, run.folder);
    return { ...run, ...resultsIn(out), operations: readTable(join(out, "operations.csv")) };
  });
}

/** Only a plan has a guard, and only a schedule without one has a balancer. */
async function cornerTurns(folder) {
  const { experiment, schedule } = studyAxes("many-to-many");
  const only = (axis, keeps) => Object.fromEntries(Object.entries(axis).filter(([name]) => keeps(name)));
  const runs = [];
  for (const [part, unfit, schedules] of [
    ["planned", /ecmp/, SCHEDULES.slice(0, 2)],
    ["unplanned", /guard/, SCHEDULES.slice(2)],
  ]) {
    mkdirSync(join(folder, part));
    const sweep = {
      experiment: only(experiment, (name) => !unfit.test(name)),
      schedule: only(schedule, (name) => schedules.includes(name)),
    };
    runs.push(...(await runsOf(join(folder, part), "many-to-many", { sweep })));
  }
  return runs;
}

function defaultCase(resultOf) {
  const measures = {
    "Completion (us)": ({ durationUs }) => short(durationUs),
    "Packet delay, mean (us)": ({ packets }) => short(packets.delayUs.mean),
    "Packet delay, largest (us)": ({ packets }) => short(packets.delayUs.max),
    "From ready to a message's end, mean (us)": (result) => short(fromReadyUs(result)),
    "From ready to a sender's end, mean (us)": ({ operations }) =>
      short(mean(operations.map((row) => row.duration_us))),
    "Longest queue for a port (KB)": ({ links }) => short(most(links, (link) => link.peak_queue_bytes) / 1000),
    "Links that ran out of credit": ({ links }) => links.filter((link) => link.paused_us > 0).length,
    "Most time that one did (us)": ({ links }) => short(most(links, (link) => link.paused_us)),
  };
  return {
    header: ["", ...SCHEDULES.map(code)],
    rows: Object.entries(measures).map(([name, of]) => [name, ...SCHEDULES.map((one) => of(resultOf("default", one)))]),
  };
}

function ratios(resultOf) {
  const planned = resultOf("default", "optimal");
  const measures = [
    ["Largest packet delay", short(PAPER.delay), ({ packets }) => packets.delayUs.max],
    ["Mean packet delay", short(PAPER.delay), ({ packets }) => packets.delayUs.mean],
    ["Mean delay from ready", "", fromReadyUs],
    ["Completion time", PAPER.overhead, ({ durationUs }) => durationUs],
    ["Its excess over the bound", PAPER.overhead, ({ durationUs }) => durationUs - boundUsOf(planned)],
  ];
  const rivals = ["same-order", "random", "shift"];
  return {
    header: ["Times that of `optimal`", "Paper", ...rivals.map(code)],
    rows: measures.map(([name, paper, of]) => [
      name,
      paper,
      ...rivals.map((rival) => short(of(resultOf("default", rival)) / of(planned))),
    ]),
  };
}

/** A shift in which every message takes as long as the largest. */
function paddedShiftSlots({ rows }) {
  const turns = Math.max(distinct(rows, "src").length, distinct(rows, "dst").length);
  return turns * most(rows, (flow) => Math.ceil(flow.bytes / UNIT_BYTES));
}

/** What skew costs depends on which clocks are late, so one seed can mislead. */
async function skewOverSeeds(folder) {
  const picks = ["--vary", "experiment=skew-2", "--vary", `schedule=${SCHEDULES.slice(0, 3).join()}`, "--seeds", "4"];
  await fabricsim(["sweep", "many-to-many", ...picks, "--out", "skew", "--no-report"], folder);
  const runs = readTable(join(folder, "skew", "sweep.csv"));
  return {
    header: ["`skew-2`", ...distinct(runs, "schedule").map(code)],
    rows: distinct(runs, "seed").map((seed) => [
      `Seed ${seed}`,
      ...runs.filter((run) => run.seed === seed).map((run) => `${short(run.duration_us)} / ${short(run.delay_max_us)}`),
    ]),
  };
}

function dispatch(runs) {
  return {
    header: ["Uplinks", "Scheme", "Completion (us)", "Range", "Mean delay (us)", "Largest delay (us)", "Pauses"],
    rows: distinct(runs, "uplinks").flatMap((uplinks) =>
      distinct(runs, "scheme").map((scheme) => {
        const seeds = runs.filter((run) => run.uplinks === uplinks && run.scheme === scheme);
        const times = seeds.map((run) => run.duration_us);
        return [
          code(uplinks),
          code(scheme),
          short(mean(times)),
          [...new Set([Math.min(...times), Math.max(...times)].map(short))].join(" to "),
          ...["delay_mean_us", "delay_max_us"].map((column) => short(mean(seeds.map((run) => run[column])))),
          mean(seeds.map(({ packets }) => packets.pauses)).toFixed(0),
        ];
      }),
    ),
  };
}

export async function tables(folder) {
  const runs = await cornerTurns(folder);
  const resultOf = (experiment, schedule) =>
    runs.find((run) => run.experiment === experiment && run.schedule === schedule);
  const named = (pattern) => distinct(runs, "experiment").filter((name) => pattern.test(name));
  const bySchedule = (pattern, cell = timeAndDelay) => ({
    header: ["Experiment", ...SCHEDULES.map(code)],
    rows: named(pattern).map((name) => [
      code(name),
      ...SCHEDULES.map((schedule) => resultOf(name, schedule)).map((result) => (result ? cell(result) : "")),
    ]),
  });
  return {
    default: defaultCase(resultOf),
    ratios: ratios(resultOf),
    shapes: bySchedule(/^senders|-to-/),
    sizes: bySchedule(/^size/, (result) => {
      const { durationUs, packets } = result;
      return [durationUs, packets.delayUs.max, packets.delayUs.mean, fromReadyUs(result)].map(short).join(" / ");
    }),
    matrices: bySchedule(/^matrix/),
    slots: {
      header: ["Slots", "Bound", "`optimal`", "`virtual-destination`", "Padded shift"],
      rows: named(/^matrix/).map((name) => {
        const [exact, heuristic] = SCHEDULES.slice(0, 2).map((schedule) => resultOf(name, schedule));
        const { boundSlots, slots } = planOf(exact);
        return [code(name), boundSlots, slots, planOf(heuristic).slots, paddedShiftSlots(exact)];
      }),
    },
    frames: bySchedule(/^frames/, ({ jobs: [{ exchange }], packets }) =>
      [exchange.meanFrameUs, exchange.lastFrameUs, packets.delayUs.max].map(short).join(" / "),
    ),
    ablations: bySchedule(/^(skew|buffers|taper|store|spines)/),
    skew: await skewOverSeeds(folder),
    dispatch: dispatch(await runsOf(folder, "expert-dispatch", { "sweep.seed": [1, 2, 3] })),
  };
}
