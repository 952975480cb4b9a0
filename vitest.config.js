import { defineConfig } from "vitest/config";

const common = { testTimeout: 120_000 };

export default defineConfig({
  test: {
    maxWorkers: "100%",
    globalSetup: "test/support/build.js",
    projects: [
      {
        test: { ...common, name: "unit", include: ["test/**/*.test.js"], exclude: ["test/{shared,browser,slurm}/**"] },
      },
      { test: { ...common, name: "browser", include: ["test/browser/**/*.test.js"] } },
      { test: { ...common, name: "shared", include: ["test/shared/**/*.test.js"] } },
      { test: { ...common, name: "slurm", include: ["test/slurm/**/*.test.js"] } },
    ],
  },
});
