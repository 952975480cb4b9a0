import { readFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import type { BuildFailure, PluginBuild } from "esbuild";
import { InputError } from "../base/settings/errors.js";

const IMPORT_META = "fabricsimImportMeta";

/** The bundle has no path, so each file gets an `import.meta` of its own. Sharing line 1 keeps the lines' numbers. */
function declareImportMeta(build: PluginBuild): void {
  build.onLoad({ filter: /\.[cm]?[jt]sx?$/ }, ({ path }) => {
    const source = readFileSync(path, "utf8");
    if (!source.includes("import.meta")) return undefined;
    const meta = JSON.stringify({ url: pathToFileURL(path).href, filename: path, dirname: dirname(path) });
    return { contents: `const ${IMPORT_META} = ${meta};${source.replace(/^#!/, "//")}`, loader: "default" };
  });
}

/** One module of the file and all that it imports, which are its `files`. */
export async function compilePlugin(file: string): Promise<{ code: string; map: string; files: string[] }> {
  const { build } = await import("esbuild");
  // The plug-in gets the running copy of the library, wherever it lies and whatever is installed beside it.
  const library = new URL("./index.js", import.meta.url).href;
  try {
    const { outputFiles, metafile } = await build({
      absWorkingDir: dirname(file),
      entryPoints: [file],
      outfile: "plugin.compiled.js",
      write: false,
      bundle: true,
      format: "esm",
      platform: "node",
      target: "node20",
      sourcemap: "external",
      sourcesContent: false,
      minifySyntax: true,
      metafile: true,
      logLevel: "silent",
      // As for the built-in algorithms: a field that starts as `undefined` makes V8 box every number stored in it.
      tsconfigRaw: { compilerOptions: { useDefineForClassFields: false } },
      define: { "import.meta": IMPORT_META },
      plugins: [
        { name: "import-meta", setup: declareImportMeta },
        {
          name: "library",
          setup: (it) => it.onResolve({ filter: /^fabricsim$/ }, () => ({ path: library, external: true })),
        },
      ],
    });
    const textOf = (ending: string) => outputFiles.find(({ path }) => path.endsWith(ending))?.text ?? "";
    const files = Object.keys(metafile.inputs).map((input) => resolve(dirname(file), input));
    return { code: textOf(".js"), map: textOf(".map"), files };
  } catch (error) {
    const [first] = (error as BuildFailure).errors ?? [];
    if (!first) throw error;
    const at = first.location
      ? { file: resolve(dirname(file), first.location.file), line: first.location.line }
      : { file };
    throw new InputError(`This plug-in does not compile: ${first.text}.`, at);
  }
}
