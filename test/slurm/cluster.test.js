// These need the cluster of .ci/with-slurm, whose arrays hold at most 4 tasks.
import { execFileSync, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { CLI } from "../support/cli.js";
import { INCAST, plugin, RANDOM, study } from "../sweep/support.js";

const slurm = (program, ...args) => execFileSync(program, args, { encoding: "utf8" }).trim();
const jobOf = (stderr) => /Submitted Slurm job (\d+)/.exec(stderr)?.[1];
const liveTasks = (job) => slurm("squeue", "--array", "--noheader", `--jobs=${job}`, "--format=%K %T");
const until = (read) => expect.poll(read, { timeout: 90_000, interval: 100 });
const statuses = (space) => space.rows().map(({ status }) => status);

/** All but Slurm's own folder. */
const results = (space, name) =>
  Object.fromEntries(Object.entries(space.tree(name)).filter(([path]) => !path.startsWith("slurm")));

function expectSameAsLocal(space, out, ...flags) {
  space.sweep(...flags, "--out", "local");
  expect(space.read(`${out}/sweep.csv`)).toBe(space.read("local/sweep.csv"));
  expect(results(space, out)).toEqual(results(space, "local"));
}

/** Three runs, of which the second does `second` for each flow. By default it waits while there is a file named hold. */
function threeRuns(
  second = 'while (existsSync("hold")) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 50)',
) {
  const scenario = `${INCAST}transport: { congestion: ./held.js }\nsweep: { transport.congestion.packets: [1, 3, 4] }`;
  const space = study(scenario, { "held.js": plugin(`if (packets === 3) { ${second}; }`), hold: "" });
  const has = (name) => existsSync(join(space.folder, name));
  return {
    ...space,
    release: () => rmSync(join(space.folder, "hold")),
    /** Resolves once only the second run is left, and has its scratch folder. */
    async held(job) {
      await until(() => liveTasks(job)).toBe("1 RUNNING");
      await until(() => has("out/runs") && space.list("out/runs").some((name) => name.startsWith("."))).toBe(true);
    },
  };
}

async function startWaiting(space) {
  const child = space.begin("--slurm");
  onTestFinished(() => child.kill("SIGKILL"));
  let stderr = "";
  child.stdout.resume();
  child.stderr.on("data", (chunk) => {
    stderr += chunk;
  });
  const ended = once(child, "close").then(([status]) => ({ status, stderr }));
  await until(() => jobOf(stderr)).toBeDefined();
  return { child, ended, job: jobOf(stderr) };
}

beforeAll(() => {
  const advice = "Run these tests as: .ci/with-slurm npm run test:slurm";
  expect(process.env.SLURM_CONF ?? "", advice).toMatch(/fabricsim-slurm/);
});

test("more runs than an array holds give a local sweep's files, whatever the names hold", () => {
  const odd = `a b 'c' "d" $HOME $(touch made) \`touch made\` %j %a\n#SBATCH --hold`;
  const space = study("", {
    [`${odd}/${odd}.yaml`]: `${RANDOM}sweep: { transport.congestion: [dcqcn, timely, hpcc] }`,
  });
  const sweep = (...flags) => {
    const args = [CLI, "sweep", `${odd}.yaml`, "--seeds", "2", ...flags];
    const result = spawnSync(process.execPath, args, { cwd: join(space.folder, odd), encoding: "utf8" });
    expect(result.status, result.stderr).toBe(0);
    return result;
  };
  const out = `${odd} %%`;
  const limits = ["--account", "lab", "--partition", "short", "--time", "5", "--mem", "500M", "--workers", "3"];
  const { stderr } = sweep("--slurm", "--out", out, ...limits, "--sbatch=--comment=it's $x");
  expect(stderr).toContain("6 runs in 4 tasks");
  const job = slurm("scontrol", "show", "job", `${jobOf(stderr)}_3`);
  const settings = ["Account=lab", "Partition=short", "TimeLimit=00:05:00", "MinMemoryNode=500M", "NumCPUs=1"];
  for (const setting of [...settings, "ArrayTaskThrottle=3", "Comment=it's $x"]) expect(job).toContain(setting);

  sweep("--out", "local");
  expect(new Set(space.csv(`${odd}/local/sweep.csv`).map((row) => row.fct_mean_us)).size).toBe(6);
  expect(results(space, `${odd}/${out}`)).toEqual(results(space, `${odd}/local`));
  expect(space.list(`${odd}/${out}/slurm/1`)).toEqual(["job.sh", ...[0, 1, 2, 3].map((task) => `task-${task}.log`)]);
  expect(space.read(`${odd}/${out}/slurm/1/task-3.log`)).toContain("congestion-timely_seed-2: ended");
  expect(space.list(odd)).toEqual([out, `${odd}.yaml`, "local"].sort());

  const again = sweep("--slurm", "--out", out);
  expect(again.stdout).toContain("6 reused");
  expect(again.stderr).not.toContain("Submitted");
});

test("a cancelled task is reported with its log, and only its run is submitted again", async () => {
  const space = threeRuns();
  const { ended, job } = await startWaiting(space);
  await space.held(job);
  slurm("scancel", `${job}_1`);
  const { status, stderr } = await ended;
  expect(stderr).toContain(`Slurm task ${job}_1 was cancelled. Its log is out/slurm/1/task-1.log`);
  expect(space.read("out/slurm/1/task-1.log")).toContain("packets-3_seed-1: started");
  expect(status).toBe(3);
  expect(statuses(space)).toEqual(["complete", "failed", "complete"]);

  const before = space.stamps("out/runs");
  space.release();
  expect(space.sweep("--slurm").stderr).toContain("1 run in 1 task");
  expect(space.stamps("out/runs")).toMatchObject(before);
  expectSameAsLocal(space, "out");
});

test("Ctrl-C leaves the job running, and no later command repeats or disturbs it", async () => {
  const space = threeRuns();
  const { child, ended, job } = await startWaiting(space);
  await space.held(job);
  child.kill("SIGINT");
  const { status, stderr } = await ended;
  expect(stderr).toMatch(new RegExp(`Slurm goes on with 1 of 3 runs.*scancel ${job}`));
  expect(status).toBe(130);
  expect(statuses(space)).toEqual(["complete", "incomplete", "complete"]);

  const again = space.sweep("--slurm", "--detach");
  expect(again.stderr).toContain("already has 1 run queued or running");
  expect(again.stderr).not.toContain("Submitted");
  for (const flags of [[], ["--slurm", "--set", "fabric.mtu=1000"]]) {
    expect(space.attempt(...flags)).toMatchObject({ status: 2, stderr: expect.stringContaining(`scancel ${job}`) });
  }

  space.release();
  expect(space.sweep("--slurm").stderr).not.toContain("Submitted");
  expectSameAsLocal(space, "out");
});

test("a detached sweep adds new runs to those in the queue, and resubmits a task cancelled there", () => {
  const space = study(INCAST);
  const job = jobOf(space.sweep("--slurm", "--detach", "--seeds", "2", "--sbatch=--hold").stderr);
  expect(statuses(space)).toEqual(["incomplete", "incomplete"]);
  slurm("scancel", `${job}_0`);
  const { stderr } = space.sweep("--slurm", "--detach", "--seeds", "3", "--runs-per-task", "2");
  expect(stderr).toContain(`No results of seed-1. Slurm task ${job}_0`);
  expect(stderr).toContain("already has 1 run queued");
  expect(stderr).toContain("2 runs in 1 task");
  slurm("scontrol", "release", job);
  expect(space.sweep("--slurm", "--seeds", "3").stderr).not.toContain("Submitted");
  expectSameAsLocal(space, "out", "--seeds", "3");
});

test("a run that fails spares the rest of its task, and is collected with a local sweep's message", async () => {
  const space = threeRuns('throw new Error("no window")');
  const job = jobOf(space.sweep("--slurm", "--detach", "--runs-per-task", "3").stderr);
  await until(() => liveTasks(job)).toBe("");
  const collected = space.attempt("--slurm", "--detach");
  expect(collected).toMatchObject({ status: 3, stderr: expect.stringMatching(/packets-3_seed-1 failed: .*no window/) });
  expect(statuses(space)).toEqual(["complete", "failed", "complete"]);
  expect(space.attempt("--out", "local").status).toBe(3);
  expect(results(space, "out")).toEqual(results(space, "local"));
  expect(space.sweep("--slurm", "--detach", "--sbatch=--hold").stderr).toContain("1 run in 1 task");
});

test("in a path with a backslash, the tasks share a log", () => {
  const space = study(INCAST);
  const out = "a\\b %j";
  space.sweep("--slurm", "--seeds", "2", "--out", out);
  for (const seed of [1, 2]) expect(space.read(`${out}/slurm/1/tasks.log`)).toContain(`seed-${seed}: ended`);
});

test("a job whose number sbatch withholds is found by its name", () => {
  const space = study(INCAST);
  expect(jobOf(space.sweep("--slurm", "--seeds", "2", "--sbatch=--quiet").stderr)).toBeDefined();
  expect(statuses(space)).toEqual(["complete", "complete"]);
});

test("what sbatch refuses is shown in its words, and earlier tables stay", () => {
  const space = study(INCAST);
  space.sweep();
  const before = results(space, "out");
  const { status, stderr } = space.attempt("--slurm", "--seeds", "2", "--partition", "absent");
  expect(stderr).toMatch(/sbatch failed: .*invalid partition/i);
  expect(status).toBe(2);
  expect(results(space, "out")).toEqual(before);
  expect(space.list("out/slurm")).toEqual([]);
});
