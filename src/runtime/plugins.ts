import { readFileSync } from "node:fs";
import { SourceMap } from "node:module";
import { dirname, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { types } from "node:util";
import type { BuildFailure, PluginBuild } from "esbuild";
import { InputError, type Location, quote } from "../settings/errors.js";
import { isMapping } from "../settings/schema.js";
import { type Algorithms, BUILT_IN, ROLES, type Role } from "../simulation/algorithms.js";
import { PLUGIN_PATH } from "../simulation/schema/transport-settings.js";

type Definition = Algorithms[Role][number];

export interface Plugin {
  /** Named by the path of its file. */
  readonly definition: Definition;
  /** That file and all that it imports. */
  readonly files: readonly string[];
}

export function isPluginPath(kind: unknown): kind is string {
  return typeof kind === "string" && PLUGIN_PATH.test(kind);
}

const loaded = new Map<string, { plugin: Plugin; role: Role; sources: string }>();
const origins = new WeakMap<Definition, PluginFile>();
/** Compiled plug-in n runs under the name `fabricsim-plugin-n`. */
const compiled: { map: SourceMap; folder: string }[] = [];

/** Compiles and imports a TypeScript or JavaScript file, unless that was done and no source has changed since. */
export async function loadPlugin(file: string, role: Role): Promise<Plugin> {
  const known = loaded.get(file);
  if (known?.role === role && known.sources === sourcesOf(known.plugin.files)) return known.plugin;
  const { code, map, inputs } = await compile(file);
  const files = inputs.map((input) => resolve(dirname(file), input));
  const plugin = { definition: await importPlugin({ role, file, code, map }), files };
  loaded.set(file, { plugin, role, sources: sourcesOf(files) });
  return plugin;
}

async function importPlugin(source: PluginFile): Promise<Definition> {
  const { role, file, code, map } = source;
  const name = `fabricsim-plugin-${compiled.push({ map: new SourceMap(JSON.parse(map)), folder: dirname(file) }) - 1}`;
  let exported: unknown;
  try {
    exported = (await import(`data:text/javascript,${encodeURIComponent(`${code}\n//# sourceURL=${name}`)}`)).default;
  } catch (error) {
    const message = String((error as Error)?.message ?? error).replace(/The requested module '[^']*'/, '"fabricsim"');
    throw new InputError(`This plug-in failed while loading: ${message}`, locate(error) ?? { file });
  }
  const definition = { ...asDefinition(exported, file, role), name: file };
  origins.set(definition, source);
  return definition;
}

/** How a plug-in travels to another thread: compiled, so that all run the code that was checked. */
export interface PluginFile {
  readonly role: Role;
  readonly file: string;
  readonly code: string;
  readonly map: string;
}

export function pluginsOf(algorithms: Algorithms): PluginFile[] {
  return ROLES.flatMap((role) => algorithms[role].flatMap((definition) => origins.get(definition) ?? []));
}

/** The built-in algorithms, and these. */
export async function withPlugins(plugins: readonly PluginFile[]): Promise<Algorithms> {
  let algorithms = BUILT_IN;
  for (const plugin of plugins) {
    algorithms = { ...algorithms, [plugin.role]: [...algorithms[plugin.role], await importPlugin(plugin)] };
  }
  return algorithms;
}

/** Puts the plug-in's own file and line in front of an error that it caused. */
export function withPluginLines(error: unknown): unknown {
  const location = error instanceof InputError && !error.location ? locate(error.cause) : undefined;
  return location ? new InputError((error as InputError).reason, location) : error;
}

function sourcesOf(files: readonly string[]): string {
  try {
    return files.map((file) => readFileSync(file, "utf8")).join("\0");
  } catch {
    return "";
  }
}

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

async function compile(file: string) {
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
    return { code: textOf(".js"), map: textOf(".map"), inputs: Object.keys(metafile.inputs) };
  } catch (error) {
    const [first] = (error as BuildFailure).errors ?? [];
    if (!first) throw error;
    const at = first.location
      ? { file: resolve(dirname(file), first.location.file), line: first.location.line }
      : { file };
    throw new InputError(`This plug-in does not compile: ${first.text}.`, at);
  }
}

function locate(error: unknown): Location | undefined {
  const frame = /fabricsim-plugin-(\d+):(\d+):(\d+)/.exec((error as Error | undefined)?.stack ?? "");
  if (!frame) return undefined;
  const { map, folder } = compiled[Number(frame[1])];
  const entry = map.findEntry(Number(frame[2]) - 1, Number(frame[3]) - 1);
  return "originalSource" in entry
    ? { file: resolve(folder, entry.originalSource), line: entry.originalLine + 1 }
    : undefined;
}

const EXPECTED = {
  congestion: ["a congestion control", "defineCongestionControl"],
  balancing: ["a balancer", "defineBalancer"],
};

function asDefinition(exported: unknown, file: string, role: Role): Definition {
  const roleOf = ({ role: own, create }: Record<string, unknown>) =>
    own ?? (typeof create === "function" && "congestion");
  if (!isMapping(exported) || roleOf(exported) !== role) {
    const [what, define] = EXPECTED[role];
    const expected = `export default ${define}({ name, summary, params, create }), imported from "fabricsim"`;
    throw new InputError(`This is not ${what}. Expected: ${expected}.`, { file });
  }
  const params = exported.params ?? {};
  for (const [key, parameter] of Object.entries(params)) {
    if (key !== "kind" && isMapping(parameter) && typeof parameter.resolve === "function") continue;
    const expected = 'any name but kind, declared as in gain: param.number(0.5, "What it does")';
    throw new InputError(`The parameter ${quote(key)} is not allowed. Expected ${expected}.`, { file });
  }
  return { ...exported, params, ...withoutAsyncHooks(exported, file) } as Definition;
}

const asyncProblem = (hook: string) => `${hook} must not be async, since simulated time cannot wait for it`;

/** The functions that make objects with hooks, and those hooks. */
const HOOKS = new Map([
  ["create", ["beforeSend", "onAck", "onNotification", "onLoss", "onTrim", "choose", "onFeedback"]],
  ["network", ["onDeparture", "atSwitch", "createPort"]],
  ["createPort", ["onEnqueue", "onDequeue", "onDeparture", "onPause", "onTimer"]],
]);

/** An async hook would fail outside the run, where nothing names it. The check costs nothing per packet. */
function withoutAsyncHooks(exported: Record<string, unknown>, file: string) {
  const checked = ["create", "network"].flatMap((name) => {
    if (typeof exported[name] !== "function") return [];
    if (types.isAsyncFunction(exported[name])) throw new InputError(`This plug-in's ${asyncProblem(name)}.`, { file });
    return [[name, checkingHooks(exported, name)] as const];
  });
  return Object.fromEntries(checked);
}

function checkingHooks(owner: Record<string, unknown>, name: string) {
  return (...args: unknown[]): unknown => {
    const made = (owner[name] as (...given: unknown[]) => Record<string, unknown> | undefined)(...args);
    const hook = HOOKS.get(name)?.find((key) => types.isAsyncFunction(made?.[key]));
    if (hook) throw new TypeError(asyncProblem(hook));
    if (name !== "network" || typeof made?.createPort !== "function") return made;
    return Object.create(made, { createPort: { value: checkingHooks(made, "createPort") } });
  };
}
