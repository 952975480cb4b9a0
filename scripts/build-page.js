// Bundles the code that draws report.html and a sweep's page. Each page carries a copy, so that it works offline.
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

/** Writes `outdir/page.js`, and returns esbuild's metafile. */
export async function buildPage(outdir) {
  const { metafile } = await build({
    absWorkingDir: fileURLToPath(new URL("..", import.meta.url)),
    entryPoints: ["src/html/browser/main.ts"],
    outfile: join(outdir, "page.js"),
    bundle: true,
    format: "iife",
    platform: "browser",
    target: "es2022",
    minify: true,
    loader: { ".css": "text" },
    legalComments: "none",
    banner: {
      js: "/* Includes Observable Plot and D3. Licences: THIRD-PARTY-LICENSES.txt in the fabricsim package. */",
    },
    metafile: true,
  });
  return metafile;
}
