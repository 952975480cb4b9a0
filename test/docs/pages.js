import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));

const FENCE = /^( *)(`{3,}|~{3,})(.*)\n([\s\S]*?)^ *\2 *$/gm;
const INLINE_COMMAND = /`((?:npx |sudo )?(?:fabricsim|npm|\.ci\/[\w-]+)\s[^`]+)`/g;

/** Blanks the fenced blocks, so that the rest keeps its lines. */
export const withoutBlocks = (markdown) => markdown.replaceAll(FENCE, (block) => block.replaceAll(/./g, " "));

/** Fenced blocks and commands within sentences, in the order of the text. The language of the latter is "inline". */
export function snippetsOf(markdown) {
  const snippet = (language, text, index) => ({ language, text, line: markdown.slice(0, index).split("\n").length });
  const blocks = [...markdown.matchAll(FENCE)].map(({ 1: indent, 3: language, 4: text, index }) =>
    snippet(language.trim(), text.replaceAll(new RegExp(`^${indent}`, "gm"), ""), index),
  );
  const prose = withoutBlocks(markdown);
  if (/```|~~~/.test(prose)) throw new Error("A fenced block is not closed, or does not start its line.");
  const commands = [...prose.matchAll(INLINE_COMMAND)].map(({ 1: text, index }) =>
    snippet("inline", text.replaceAll(/\s+/g, " "), index),
  );
  return [...blocks, ...commands].sort((a, b) => a.line - b.line);
}

export const PAGES = [
  ...readdirSync(ROOT),
  ...readdirSync(join(ROOT, "docs"), { recursive: true }).map((path) => `docs/${path}`),
]
  .filter((path) => path.endsWith(".md"))
  .map((path) => ({ path, snippets: snippetsOf(readFileSync(join(ROOT, path), "utf8")) }));

/** The commands of a shell block, without comments. */
export const commandsOf = (text) =>
  text
    .replaceAll(/\s*\\\n\s*/g, " ")
    .replaceAll(/(^|\s+)#.*/gm, "")
    .split(/\n| && /)
    .map((command) => command.trim().replace(/^npx fabricsim/, "fabricsim"))
    .filter(Boolean);

export const isForSlurm = (command) => /^fabricsim .* --slurm\b/.test(command);
