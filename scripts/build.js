// Bundles the command line and the library into dist/, or into the folder given. Unbundled, its libraries take 0.25 s to load.
import { execFileSync } from "node:child_process";
import { chmodSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { buildPage } from "./build-page.js";

const root = fileURLToPath(new URL("..", import.meta.url));
const outdir = resolve(process.argv[2] ?? join(root, "dist"));

if (process.argv[2] === undefined) rmSync(outdir, { recursive: true, force: true });
const { metafile } = await build({
  absWorkingDir: root,
  entryPoints: {
    cli: "src/cli/main.ts",
    index: "src/index.ts",
    "sweep-worker": "src/studies/sweep-worker.ts",
    "shard-worker": "src/runtime/threads/shard-worker.ts",
  },
  outdir,
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
  minifySyntax: true,
  minifyWhitespace: true,
  lineLimit: 200,
  legalComments: "none",
  metafile: true,
  external: ["esbuild"],
  // Its build for Node is CommonJS, from which nothing unused can be dropped.
  alias: { yaml: "./node_modules/yaml/browser/index.js" },
  banner: { js: 'import { createRequire } from "node:module"; const require = createRequire(import.meta.url);' },
});

const page = await buildPage(outdir);

const cli = join(outdir, "cli.js");
writeFileSync(cli, `#!/usr/bin/env node\n${readFileSync(cli, "utf8")}`);
chmodSync(cli, 0o755);
writeFileSync(join(outdir, "package.json"), '{ "type": "module" }\n');
writeFileSync(join(outdir, "THIRD-PARTY-LICENSES.txt"), licences(Object.keys({ ...metafile.inputs, ...page.inputs })));
writeFileSync(join(outdir, "scenario.schema.json"), execFileSync(process.execPath, [cli, "schema"]));
writeTypes(join(outdir, "types"));

/** Keeps only the declarations that the library's own lead to. The others import packages that users do not have. */
function writeTypes(folder) {
  const program = join(root, "node_modules", "typescript", "bin", "tsc");
  const options = { cwd: root, encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] };
  const tsc = (...args) => execFileSync(process.execPath, [program, ...args], options);
  tsc("-p", "tsconfig.types.json", "--noCheck", "--outDir", folder);
  const listed = tsc("--ignoreConfig", "--listFilesOnly", "--module", "nodenext", join(folder, "index.d.ts"));
  const needed = new Map(
    listed
      .split(/\r?\n/)
      .map((file) => resolve(root, file))
      .filter((file) => file.startsWith(folder))
      .map((file) => [file, readFileSync(file)]),
  );
  rmSync(folder, { recursive: true });
  for (const [file, text] of needed) {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text);
  }
}

/** The licence texts of the bundled packages, each once. */
function licences(inputs) {
  const packagesByText = new Map();
  const folders = new Set(inputs.flatMap((input) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(input) ?? []));
  for (const folder of [...folders].sort()) {
    const files = readdirSync(join(root, folder)).filter((file) => /^(licen[cs]e|notice)/i.test(file));
    const text = files.map((file) => readFileSync(join(root, folder, file), "utf8")).join("\n");
    packagesByText.set(text, [...(packagesByText.get(text) ?? []), folder.split("node_modules/").pop()]);
  }
  return [...packagesByText].map(([text, names]) => `== ${names.join(", ")} ==\n\n${text}`).join("\n\n");
}
