// What needs no cluster, or a cluster that misbehaves on cue. test/slurm has the real one.
import { spawnSync } from "node:child_process";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CLI } from "../support/cli.js";
import { longTest, sampled } from "../support/size.js";
import { INCAST, study } from "./support.js";

const STAND_INS = {
  sbatch: 'for word; do echo "$word"; case $word in --job-name=*) echo "$word" >name;; esac; done >>asked; echo 7',
  scontrol: 'echo "MaxArraySize = 1001"',
  squeue: "",
};
const taskIn = (state, reason = "None") => `IFS== read _ name <name; echo "$name|7|0|${state}|${reason}"`;

/** A study whose PATH holds only these shell scripts. */
function withPrograms(programs) {
  const space = study(INCAST);
  for (const [name, body] of Object.entries(programs)) {
    space.write(`bin/${name}`, `#!/bin/sh\n${body}\n`);
    chmodSync(join(space.folder, "bin", name), 0o755);
  }
  const options = { cwd: space.folder, encoding: "utf8", env: { PATH: join(space.folder, "bin") } };
  const attempt = (...flags) =>
    spawnSync(process.execPath, [CLI, "sweep", "s.yaml", "--out", "out", ...flags], options);
  return { ...space, attempt };
}

test.each(
  sampled(4, [
    [["--slurm"], /needs Slurm's sbatch, which was not found/],
    ...["partition", "sbatch"].map((name) => [
      [`--${name}`, "1"],
      new RegExp(`--${name} is for a sweep on a cluster. Add --slurm`),
    ]),
    [["--detach"], /--detach is for a sweep on a cluster/],
    [["--slurm", "--account", "--detach"], /--account needs a value/],
    [["--slurm", "--sbatch", "qos=high"], /Expected one long option/],
    [["--slurm", "--sbatch", "--qos=high --hold"], /Expected one long option/],
    [["--slurm", "--sbatch=--ntasks=2"], /--ntasks cannot be passed on/],
    [["--slurm", "--sbatch=--out=log"], /--output cannot be passed on/],
  ]),
)("refuses %j, and writes nothing", (flags, message) => {
  const space = withPrograms({});
  expect(space.attempt(...flags)).toMatchObject({ status: 2, stderr: expect.stringMatching(message) });
  expect(space.list(".")).toEqual(["s.yaml"]);
});

test("an array keeps to max_array_tasks", () => {
  const scontrol = 'echo "MaxArraySize = 1001"; echo "SchedulerParameters = defer,max_array_tasks=5"';
  const space = withPrograms({ ...STAND_INS, scontrol });
  expect(space.attempt("--slurm", "--detach", "--seeds", "12").stderr).toContain("12 runs in 5 tasks");
  expect(space.read("asked")).toContain("--array=0-4\n");
});

test.each(
  sampled(2, [
    ["TIMEOUT", "reached its time limit (--time)"],
    ["OUT_OF_MEMORY", "ran out of memory (--mem)"],
  ]),
)("waiting outlasts a silent controller, and reports %s", (state, words) => {
  const squeue = `if [ -e once ]; then ${taskIn(state)}; else : >once; : >out/slurm/1/task-0.log; echo down >&2; exit 1; fi`;
  const space = withPrograms({ ...STAND_INS, squeue });
  const { status, stderr } = space.attempt("--slurm");
  expect(stderr).toContain("squeue failed: down\nStill waiting");
  expect(status).toBe(3);
  const error = `Slurm task 7_0 ${words}. Its log is out/slurm/1/task-0.log`;
  expect(space.rows()).toMatchObject([{ status: "failed", error }]);
});

longTest("results that appear after their task's end are waited for", () => {
  const task = `SLURM_ARRAY_TASK_ID=0 "${process.execPath}" "${CLI}" slurm-task out/slurm/1`;
  const space = withPrograms({ ...STAND_INS, squeue: `[ -e once ] && ${task}; : >once; ${taskIn("COMPLETED")}` });
  expect(space.attempt("--slurm").status).toBe(0);
  expect(space.rows()).toMatchObject([{ status: "complete" }]);
});

test("nothing is submitted while the queue cannot be read", () => {
  const space = withPrograms({ ...STAND_INS, squeue: "exit 1" });
  expect(space.attempt("--slurm", "--detach").status).toBe(0);
  const asked = space.read("asked");
  expect(space.attempt("--slurm")).toMatchObject({ status: 2, stderr: expect.stringMatching(/cannot say whether/) });
  expect(space.read("asked")).toBe(asked);
});

longTest("a job is found again though the sweep was killed before it learnt the number", () => {
  const sbatch = `${STAND_INS.sbatch}; kill -9 $PPID`;
  const space = withPrograms({ ...STAND_INS, sbatch, squeue: taskIn("RUNNING") });
  expect(space.attempt("--slurm").signal).toBe("SIGKILL");
  expect(space.attempt("--slurm", "--detach").stderr).toMatch(/already has 1 run.*scancel 7/s);
  expect(space.list("out/slurm")).toEqual(["1"]);
});

longTest("a job that is queued though sbatch timed out is followed, and keeps its work", () => {
  const sbatch = `${STAND_INS.sbatch} >/dev/null; echo "Socket timed out on send/recv operation" >&2; exit 1`;
  const space = withPrograms({ ...STAND_INS, sbatch, squeue: taskIn("PENDING") });
  const { status, stderr } = space.attempt("--slurm", "--detach");
  expect([status, stderr]).toEqual([0, expect.stringContaining("Submitted Slurm job 7")]);
  expect(space.list("out/slurm/1/state")).toContain("task-0");
});

longTest("a task that was requeued and held is said to be stuck", () => {
  const held = taskIn("SPECIAL_EXIT", "job requeued in held state");
  const space = withPrograms({
    ...STAND_INS,
    squeue: `if [ -e once ]; then ${taskIn("CANCELLED")}; else : >once; ${held}; fi`,
  });
  expect(space.attempt("--slurm").stderr).toContain(
    "Slurm job 7 cannot start as things are: job requeued in held state",
  );
});
