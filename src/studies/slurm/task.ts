import { finishedRun } from "../run-folder.js";
import { runInThread } from "../run-thread.js";
import { SubmissionFolder } from "./submission.js";

/** Does one task's runs, one after another, and says whether all gave results. Slurm's signals simply end it. */
export async function runTask(path: string, index: number, log: (line: string) => void): Promise<boolean> {
  const folder = new SubmissionFolder(path);
  const { cwd, runs } = folder.readWork(index);
  process.chdir(cwd);
  const { signal } = new AbortController();
  let allEnded = true;
  for (const { name, task } of runs) {
    // Slurm starts a task again after preemption or the loss of a node.
    if (finishedRun(task.folder, task.key)) continue;
    log(`${name}: started`);
    const failure = await runInThread(task, { signal, warn: (text) => log(`warning: ${text}`), onProgress() {} });
    if (failure) {
      folder.writeFailure(name, failure);
      allEnded = false;
    }
    log(`${name}: ${failure ? `failed: ${failure.stack ?? failure.message}` : "ended"}`);
  }
  return allEnded;
}
