import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { CLUSTER_TOOLS } from "./inputs.js";
import { isForSlurm, ROOT } from "./pages.js";

const { name, version, scripts } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));

/** A long study gets these flags after its own. Every other command is run as it stands. */
const SHRUNK = [
  // The 1,296 hosts stay, with less to do.
  [
    /topology\.leavesPerPod=18/,
    "--set jobs.io.workload.iterations=1 --set jobs.io.workload.size=4KiB --set measure={}",
  ],
  [
    /^fabricsim interference interference .*--seeds/,
    "--set jobs.io.workload.iterations=2 --set jobs.io.workload.size=64KiB --set measure={}",
  ],
];

/** What the placeholders of a sentence's command stand for. */
const PLACEHOLDERS = {
  SCENARIO: "pair.yaml",
  FILE: "fabric.txt",
  PATH: "fabric.txt",
  FOLDER: "traces/llama",
  EXAMPLE: "incast",
};

const runsByCommand = new Map();

/** Several pages give the same study of an example, which is run once. */
function runFabricsim(command, reader) {
  const shrunk = [command, SHRUNK.find(([pattern]) => pattern.test(command))?.[1] ?? []].flat().join(" ");
  if (!/^fabricsim (sweep|interference) [\w-]+( --\w+)?$/.test(command)) return reader.run(shrunk);
  if (!runsByCommand.has(command)) runsByCommand.set(command, reader.run(shrunk));
  return runsByCommand.get(command);
}

function checkNpm(command) {
  const [, script, argument] = /^npm run ([\w:-]+)(?: -- (\S+))?/.exec(command) ?? [];
  if (!script)
    return expect(["npm ci", "npm test", "npm pack", `npm install -g ./${name}-${version}.tgz`]).toContain(command);
  expect(Object.keys(scripts)).toContain(script);
  if (script === "studies" && /^[a-z]/.test(argument ?? "")) expectFile(`scripts/studies/${argument}.js`);
}

const expectFile = (path) => expect(existsSync(join(ROOT, path)), `${path} exists`).toBe(true);

/** Runs a command of fabricsim, and checks one of npm against package.json. Any other fails, unless it is known. */
export async function follow(command, reader) {
  const wrapped = /^(?:sudo )?(\.ci\/\S+) ?(.*)/.exec(command);
  if (wrapped) {
    expectFile(wrapped[1]);
    if (wrapped[2]) await follow(wrapped[2], reader);
  } else if (command.startsWith("npm ")) checkNpm(command);
  else if (command.startsWith("fabricsim ")) {
    // test/slurm runs the others.
    if (!isForSlurm(command)) await runFabricsim(command, reader);
  } else expect(command, "a command that this test knows").toMatch(CLUSTER_TOOLS);
}

/** A sentence may name a command without its arguments. */
export async function followInline(text, reader) {
  const command = text.replace(/^npx /, "").replaceAll(/\b[A-Z]+\b/g, (word) => PLACEHOLDERS[word] ?? word);
  if (!/^fabricsim [a-z]+( --[\w-]+)*$/.test(command)) return follow(command, reader);
  const [, verb, ...flags] = command.split(" ");
  const help = await reader.run(`fabricsim ${verb} --help`);
  for (const part of [`fabricsim ${verb} `, ...flags]) expect(help).toContain(part);
}
