// The result folders that are kept for formatVersion 1, and the commands that made them.
import { fileURLToPath } from "node:url";

export const STORED = fileURLToPath(new URL("../../test/compatibility/v1", import.meta.url));

/** Each is run in `STORED`, with `--out outputs/NAME`. */
export const COMMANDS = {
  run: ["run", "scenarios/run.yaml"],
  files: ["run", "scenarios/files.yaml", "--export", "ns3"],
  sweep: ["sweep", "scenarios/sweep.yaml", "--workers", "1"],
  interference: ["interference", "scenarios/interference.yaml", "--remedies", "--workers", "1"],
  "interference-cases": ["interference", "scenarios/interference.yaml", "--sweep", "--workers", "1"],
  plan: ["plan", "scenarios/plan.yaml"],
};
