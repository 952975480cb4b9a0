import { execFileSync } from "node:child_process";

/** Tests of the command line run the bundle, so it must match the source. */
export default function build() {
  if (!process.env.FABRICSIM_CLI) execFileSync(process.execPath, ["scripts/build.js"], { stdio: "inherit" });
}
