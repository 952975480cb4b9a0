import { existsSync } from "node:fs";
import { join } from "node:path";
import { readTable } from "../scripts/validation/harness.js";
import { fabricsim, shownMb, shownSeconds, typical } from "./measure.js";

/** In shorter cases our time is mostly Node's start. */
const LEAST_PEER_SECONDS = 7;

/** The HPCC simulator is not run here: its times are those recorded with its reference cases. */
export async function againstNs3({ folder, references }) {
  const index = join(references, "ns3", "index.tsv");
  if (!existsSync(index)) return undefined;
  const cases = readTable(index, "\t").filter(
    ({ code, user_cpu_s }) => code.startsWith("HPCC") && user_cpu_s >= LEAST_PEER_SECONDS,
  );
  const rows = [];
  for (const { case: name, user_cpu_s, peak_rss_mb } of cases) {
    await fabricsim(["import", "ns3", join(references, "ns3", name, "config.txt"), "-o", "imported.yaml"], folder);
    const runs = [];
    for (let i = 0; i < 3; i++)
      runs.push(await fabricsim(["run", "imported.yaml", "--out", name, "--no-report"], folder));
    const { seconds, peakMb } = typical(runs);
    const peer = [shownSeconds(Number(user_cpu_s)), peak_rss_mb, (user_cpu_s / seconds).toFixed(1)];
    rows.push([name, shownSeconds(seconds), shownMb(peakMb), ...peer]);
  }
  return { header: ["Case", "fabricsim (s)", "fabricsim (MB)", "ns-3 (s)", "ns-3 (MB)", "Times faster"], rows };
}
