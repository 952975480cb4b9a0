import { defineConfig } from "vitest/config";
import { compiledSource } from "./test/support/build.js";
import { SHORT_RUN_FLAGS } from "./test/support/node-flags.js";

/** Each of these folders of test/ is a project with a script of its own. `npm test` runs all the others. */
const APART = { long: "{long,docs}", browser: "browser", shared: "shared", slurm: "slurm" };

const project = (name, include, exclude = []) => ({
  plugins: [compiledSource],
  test: {
    name,
    include,
    exclude,
    testTimeout: 120_000,
    // Files share a process, so the simulator is loaded and optimised once for each core.
    isolate: false,
    execArgv: [...SHORT_RUN_FLAGS, "--min-semi-space-size=32", "--max-semi-space-size=32"],
    setupFiles: ["test/support/fresh-helpers.js"],
    restoreMocks: true,
    server: { deps: { external: [/\/(dist|\.compiled)\/[^?]*\.js$/] } },
  },
});

export default defineConfig({
  test: {
    maxWorkers: "100%",
    globalSetup: "test/support/build.js",
    forceRerunTriggers: ["**/src/**"],
    projects: [
      project(
        "unit",
        ["test/**/*.test.js"],
        Object.values(APART).map((folder) => `test/${folder}/**`),
      ),
      ...Object.entries(APART).map(([name, folder]) => project(name, [`test/${folder}/**/*.test.js`])),
    ],
  },
});
