// Installs a copy of the checkout as docs/installing.md says, and uses it from folders that know nothing of the source.
import { spawnSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, relative } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { encode, receive, send } from "../formats/chakra-helpers.js";
import { workspace } from "../support/cli.js";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const INSTALL_MS = 600_000;
const MADE = ["node_modules", "dist", "results", ".git", ".compiled"];

const scratch = mkdtempSync(join(tmpdir(), "fabricsim-install-"));
const clone = join(scratch, "clone");
const gitUrl = `git+${pathToFileURL(clone)}`;
afterAll(() => rmSync(scratch, { recursive: true, force: true }), INSTALL_MS);

function newFolder(name) {
  mkdirSync(join(scratch, name));
  return join(scratch, name);
}

/** An environment whose PATH has these programs alone: no compiler, protoc or Python. */
function withOnly(...programs) {
  const PATH = newFolder(programs.join("-"));
  for (const program of programs) {
    const candidates = process.env.PATH.split(delimiter).map((folder) => join(folder, program));
    const found = candidates.find(existsSync);
    // Parts of git are shell scripts, which need the usual utilities.
    const wrapper = `#!/bin/sh\nPATH=/usr/bin:/bin exec "${found}" "$@"\n`;
    if (program === "git") writeFileSync(join(PATH, program), wrapper, { mode: 0o755 });
    else symlinkSync(found, join(PATH, program));
  }
  // `npm run` describes the checkout in these.
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^npm_(package|config_local)|^NODE_PATH/.test(name),
  );
  return { ...Object.fromEntries(inherited), PATH };
}

const installing = withOnly("node", "npm", "git", "sh");
const using = withOnly("node");

function succeed(cwd, env, program, ...args) {
  const { status, stdout, stderr, error } = spawnSync(program, args, { cwd, env, encoding: "utf8" });
  expect(status, `${program} ${args.join(" ")}\n${error ?? stdout + stderr}`).toBe(0);
  return { stdout, stderr };
}

const npm = (cwd, ...args) => succeed(cwd, installing, "npm", ...args, "--no-audit", "--no-fund").stdout.trim();

beforeAll(() => {
  cpSync(ROOT, clone, { recursive: true, filter: (path) => !MADE.includes(relative(ROOT, path)) });
  const settings = ["user.name=Test", "user.email=test@example.com", "commit.gpgSign=false"].flatMap((it) => [
    "-c",
    it,
  ]);
  for (const args of [["init"], ["add", "."], ["commit", "-m", "Snapshot"]]) {
    succeed(clone, installing, "git", ...settings, ...args);
  }
}, INSTALL_MS);

test("the lock file names no registry, so it serves with any", () => {
  expect(readFileSync(join(clone, "package-lock.json"), "utf8")).not.toContain('"resolved"');
});

test("packing a clone before npm ci says what to do", () => {
  const { status, stderr } = spawnSync("npm", ["pack"], { cwd: clone, env: installing, encoding: "utf8" });
  expect([status, stderr]).toEqual([1, expect.stringContaining("run npm ci first")]);
});

test(
  "a global install from a git URL without --install-links names that flag",
  () => {
    const args = ["install", "--global", "--prefix", newFolder("linked-prefix"), gitUrl];
    const { status, stderr } = spawnSync("npm", args, { cwd: scratch, env: installing, encoding: "utf8" });
    expect([status, stderr]).toEqual([1, expect.stringContaining("npm install -g --install-links URL")]);
  },
  INSTALL_MS,
);

/** Each gives what to install, and the flag of its global install. */
const SOURCES = {
  tarball() {
    npm(clone, "ci");
    return { dependency: join(clone, npm(clone, "pack", "--silent")), flag: "--ignore-scripts" };
  },
  git: () => ({ dependency: gitUrl, flag: "--install-links" }),
};

const THREAD_PLUGIN = `
import { isMainThread } from "node:worker_threads";
import { defineCongestionControl, type FlowPath } from "fabricsim";
export default defineCongestionControl({
  name: "where",
  summary: "Says where it runs",
  params: {},
  create(_params, path: FlowPath) {
    console.error(isMainThread ? "main thread" : "worker");
    return { rateBps: path.lineRateBps, windowBytes: path.bdpBytes };
  },
});`;

const PROGRAM = `
import { checkScenario, type Summary, simulate } from "fabricsim";
const scenario = await checkScenario({
  topology: { kind: "leaf-spine", leaves: 2, spines: 1, hostsPerLeaf: 2 },
  jobs: [{ workload: { kind: "incast", size: "100KB" } }],
});
const summary: Summary = (await simulate(scenario, { threads: 2 })).summary;
console.log(summary.flows.finished);
// @ts-expect-error The types are real, and not \`any\`.
summary.flows.finishd;`;

/** Without skipLibCheck, a declaration that imports a package which is not installed is an error. */
const STRICT = {
  strict: true,
  exactOptionalPropertyTypes: true,
  noUncheckedIndexedAccess: true,
  verbatimModuleSyntax: true,
  skipLibCheck: false,
  target: "es2022",
  types: [],
};

describe.each(Object.keys(SOURCES))("installed from %s", (source) => {
  const prefix = newFolder(`${source}-prefix`);
  const project = newFolder(`${source}-project`);
  const installed = join(prefix, "lib/node_modules/fabricsim");
  const fabricsim = ({ folder }, ...args) => succeed(folder, using, join(prefix, "bin/fabricsim"), ...args);

  beforeAll(() => {
    const { dependency, flag } = SOURCES[source]();
    npm(scratch, "install", "--global", "--prefix", prefix, flag, dependency);
    writeFileSync(join(project, "package.json"), '{ "type": "module" }');
    npm(project, "install", dependency);
  }, INSTALL_MS);

  test("it has its manual and its licences, and no source", () => {
    const wanted = ["README.md", "docs/commands.md", "LICENSE", "dist/THIRD-PARTY-LICENSES.txt"];
    expect([...wanted, "src", "test"].filter((file) => existsSync(join(installed, file)))).toEqual(wanted);
  });

  test("it runs an example, with its report", () => {
    const here = workspace();
    expect(fabricsim(here, "run", "incast").stderr).not.toMatch(/warning/i);
    expect(here.json("results/incast/summary.json").flows).toMatchObject({ total: 16, finished: 16 });
    expect(here.read("results/incast/report.html")).toContain("Includes Observable Plot");
  });

  test("it runs on threads, with the results of one", () => {
    const here = workspace({ "where.ts": THREAD_PLUGIN });
    const run = [
      "run",
      "permutation",
      "--set",
      "transport.congestion=./where.ts",
      "--set",
      "jobs.0.workload.size=50KB",
    ];
    expect(fabricsim(here, ...run, "--threads", "1", "--out", "one").stderr).not.toContain("worker");
    expect(fabricsim(here, ...run, "--threads", "2", "--out", "two").stderr).toContain("worker");
    expect(here.contents("two")).toEqual(here.contents("one"));
  });

  test("it sweeps a TypeScript plug-in against DCQCN", () => {
    const here = workspace();
    fabricsim(here, "init", "plugin");
    fabricsim(here, "sweep", "plugin.yaml", "--vary", "topology.hosts=5", "--vary", "scheme=dcqcn,sharp", "--out", "o");
    const [dcqcn, own] = here.csv("o/sweep.csv");
    expect([dcqcn.status, own.status]).toEqual(["complete", "complete"]);
    // Four windows of one BDP bound the queue, which DCQCN lets grow until its cuts take hold.
    expect(own.delay_max_us).toBeLessThan(dcqcn.delay_max_us);
    expect(here.list("o")).toContain("report.html");
  });

  test("it replays a Chakra trace with nothing but Node", () => {
    const here = workspace();
    writeFileSync(join(here.folder, "job.0.et"), encode([send(1, 1, { comm_size: 5000 })]));
    writeFileSync(join(here.folder, "job.1.et"), encode([receive(1, 0, { comm_size: 5000 })]));
    fabricsim(here, "run", "trace", "--set", "jobs.0.workload.path=job.0.et", "--out", "o");
    expect(here.csv("o/flows.csv")).toMatchObject([{ bytes: 5000 }]);
  });

  test("a project imports the library, whose types pass a strict check", () => {
    const tsc = (...args) => succeed(project, using, "node", join(ROOT, "node_modules/typescript/bin/tsc"), ...args);
    writeFileSync(join(project, "program.ts"), PROGRAM);
    cpSync(join(installed, "examples/ecn-backoff.ts"), join(project, "plugin.ts"));
    writeFileSync(join(project, "tsconfig.json"), JSON.stringify({ compilerOptions: STRICT }));
    tsc("--module", "preserve", "--moduleResolution", "bundler", "--noEmit");
    tsc("--module", "nodenext");
    expect(succeed(project, using, "node", "program.js")).toEqual({ stdout: "3\n", stderr: "" });
  });
});
