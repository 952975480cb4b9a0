import type { JobResults, Results } from "../simulation/results.js";

/**
 * The results as if each message had begun when the one before it on its connection had been sent. Messages that only
 * queue behind each other are then not taken for flows that compete.
 */
export function withoutSenderQueueing(results: Results): Results {
  if (!results.jobs.some(({ logs }) => logs)) return results;
  const jobs = results.jobs.map((job) => (job.logs ? unqueued(results, job) : job));
  const openFlows = results.openFlows.filter(({ job, tag }) => !Number.isNaN(jobs[job].times.startPs[tag]));
  return { ...results, jobs, openFlows };
}

/** A message behind one that never ended has not begun. */
function unqueued({ model }: Results, own: JobResults): JobResults {
  const { count, src, dst, ports = new Int32Array(count) } = own.job.flows;
  const { endPs } = own.times;
  const startPs = own.times.startPs.slice();
  const nodes = model.experiment.topology.nodes.length;
  const lastRows = new Map<number, number>();
  for (let row = 0; row < count; row++) {
    if (src[row] !== src[row - 1]) lastRows.clear();
    const connection = dst[row] + nodes * (ports[row] >>> 16);
    const last = lastRows.get(connection);
    lastRows.set(connection, row);
    if (last === undefined || endPs[last] <= startPs[row]) continue;
    const roundTripPs = 2 * model.paths.between(src[row], dst[row]).paths[0].latencyPs;
    startPs[row] = Math.max(startPs[row], endPs[last] - roundTripPs);
  }
  const flows = { ...own.job.flows, startPs: startPs.map((atPs) => atPs - own.job.startPs) };
  return { ...own, job: { ...own.job, flows }, times: { startPs, endPs } };
}
