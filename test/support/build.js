import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const SOURCE = join(ROOT, "src");
const COMPILED = join(ROOT, ".compiled");

/**
 * Sends a test's imports from src/ to modules that Node loads itself. Vitest's own transform makes a getter call of
 * every import and constant, which slows a simulation several times over.
 */
export const compiledSource = {
  name: "compiled-source",
  enforce: "pre",
  resolveId(id, importer) {
    if (!importer || !id.startsWith(".")) return null;
    const path = relative(SOURCE, resolve(dirname(importer), id));
    return path.startsWith("..") ? null : join(COMPILED, path);
  },
};

function build() {
  rmSync(COMPILED, { recursive: true, force: true });
  buildSync({
    absWorkingDir: ROOT,
    entryPoints: ["src/**/*.ts"],
    outbase: SOURCE,
    outdir: COMPILED,
    // Only a bundle has its `const enum`s inlined. Splitting keeps one copy of each module.
    bundle: true,
    splitting: true,
    packages: "external",
    format: "esm",
    platform: "node",
    target: "node20",
    banner: { js: 'import { createRequire } from "node:module"; const require = createRequire(import.meta.url);' },
    sourcemap: true,
    logLevel: "error",
  });
  // Tests of the command line run the real bundle.
  if (!process.env.FABRICSIM_CLI) execFileSync(process.execPath, ["scripts/build.js"], { cwd: ROOT, stdio: "inherit" });
}

export default function setup(project) {
  build();
  project.onTestsRerun(build);
}
