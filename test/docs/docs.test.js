import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { runSnippet } from "./blocks.js";
import { followInline } from "./commands.js";
import { PAGES, ROOT, snippetsOf } from "./pages.js";
import { newReader } from "./reader.js";

const TIMEOUT = { timeout: 600_000 };

const EXAMPLE_COMMANDS = readdirSync(join(ROOT, "examples"))
  .filter((file) => file.endsWith(".yaml"))
  .flatMap((file) => {
    const [name, text] = [file.slice(0, -5), readFileSync(join(ROOT, "examples", file), "utf8")];
    // A header may name the copy that `init` makes.
    const inHeader = [...text.matchAll(/(?<=`)fabricsim [^`]+|(?<=Try: )fabricsim .+/g)].map(([command]) =>
      command.replace(file, name),
    );
    const along = text.includes("--sweep") ? `fabricsim interference ${name} --sweep` : `fabricsim sweep ${name}`;
    return [...new Set([`fabricsim run ${name}`, ...inHeader, ...(/^sweep:/m.test(text) ? [along] : [])])];
  });

test.each(EXAMPLE_COMMANDS)("examples: %s", TIMEOUT, (command) => followInline(command, newReader()));

// A page's snippets share a folder, since one may use what an earlier one wrote.
describe.each(PAGES.filter(({ snippets }) => snippets.length > 0))("$path", ({ path, snippets }) => {
  let reader;
  beforeAll(() => {
    reader = newReader();
  });
  for (const snippet of snippets) {
    test(`line ${snippet.line}: ${snippet.text.split("\n")[0]}`, TIMEOUT, () => runSnippet(path, snippet, reader));
  }
});

test("blocks are found in lists and under either fence, and commands within sentences", () => {
  expect(snippetsOf("1. Step\n\n   ```sh\n   a `npm b`\n   ```\n~~~\nc\n~~~\nSee `fabricsim\nlist`.\n")).toEqual([
    { language: "sh", text: "a `npm b`\n", line: 3 },
    { language: "", text: "c\n", line: 6 },
    { language: "inline", text: "fabricsim list", line: 9 },
  ]);
  expect(() => snippetsOf("> ```sh\n> a\n> ```\n")).toThrow("does not start its line");
});

test.each([
  ["python", "print(1)\n", "No kind in"],
  ["sh", "make all\n", "a command that this test knows"],
  ["sh", "npm run nothing\n", "nothing"],
  ["sh", "fabricsim run incast --sett a=1\n", "--sett"],
  ["yaml", "transport: { congestoin: hpcc }\n", "congestoin"],
  ["console", "$ fabricsim --version\nno version\n", "no version"],
])("a wrong or unknown block fails: %s %j", async (language, text, message) => {
  await expect(runSnippet("docs/new.md", { language, text }, newReader())).rejects.toThrow(message);
});
