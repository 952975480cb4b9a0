import { defineConfig } from "vitest/config";

const common = { testTimeout: 120_000 };

export default defineConfig({
  test: {
    projects: [
      { test: { ...common, name: "unit", include: ["test/**/*.test.js"], exclude: ["test/shared/**"] } },
      { test: { ...common, name: "shared", include: ["test/shared/**/*.test.js"] } },
    ],
  },
});
