import { expect, test } from "vitest";
import { commandsOf, isForSlurm, PAGES } from "../docs/pages.js";
import { newReader } from "../docs/reader.js";

const COMMANDS = PAGES.flatMap(({ snippets }) => snippets.flatMap(({ text }) => commandsOf(text))).filter(isForSlurm);

/** The test cluster's partition, and one run of each axis. */
const SHRUNK = "--partition main --set sweep=null --seeds 2";

test.each(COMMANDS)("the docs' %s", async (command) => {
  expect(process.env.SLURM_CONF ?? "").toMatch(/fabricsim-slurm/);
  expect(await newReader().run(`${command} ${SHRUNK}`)).toContain("Submitted Slurm job");
});
