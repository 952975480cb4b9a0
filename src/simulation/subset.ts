import type { Experiment } from "./experiment.js";

/**
 * The experiment with only some of its jobs, on the same hosts and with the same random streams. If all of those are in
 * the background, each runs `iterations[job]` times, by its place in the whole experiment.
 */
export function withJobs(
  experiment: Experiment,
  indices: readonly number[],
  iterations: readonly number[] = [],
): Experiment {
  const { scenario, jobs } = experiment;
  const isOpenEnded = indices.every((job) => jobs[job].background);
  return {
    ...experiment,
    // Probes may name the jobs that are left out.
    scenario: { ...scenario, probes: undefined, jobs: indices.map((job) => scenario.jobs[job]) },
    jobs: indices.map((index) => {
      const job = jobs[index];
      return isOpenEnded && job.background
        ? { ...job, background: { ...job.background, iterations: iterations[index] ?? 1 } }
        : job;
    }),
  };
}
