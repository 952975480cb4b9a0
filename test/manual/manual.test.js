import { existsSync, readFileSync } from "node:fs";
import { join, posix } from "node:path";
import { expect, test } from "vitest";
import { withFigures } from "../../scripts/readme.js";
import { PAGES, ROOT, withoutBlocks } from "../docs/pages.js";

const read = (path) => readFileSync(join(ROOT, path), "utf8");
const README = read("README.md");

/** As GitHub names them. A repeated heading gets -1, -2 and so on. */
function anchorsOf(markdown) {
  const slugs = [...withoutBlocks(markdown).matchAll(/^#+ (.+)/gm)].map(([, title]) =>
    title
      .replaceAll(/\]\([^)]*\)|[^\p{L}\p{N}_ -]/gu, "")
      .replaceAll(" ", "-")
      .toLowerCase(),
  );
  return slugs.map((slug, at) => {
    const earlier = slugs.slice(0, at).filter((other) => other === slug).length;
    return earlier === 0 ? slug : `${slug}-${earlier}`;
  });
}

/** The relative links and images of a page, with their paths from the root. */
function linksOf(page, markdown = read(page)) {
  const prose = withoutBlocks(markdown).replaceAll(/`[^`]*`/g, "");
  return [...prose.matchAll(/(?<=\]\(|src=")[^)"\s]+/g)]
    .filter(([link]) => !/^[a-z]+:/.test(link))
    .map(([link]) => {
      const [file, anchor] = link.split("#");
      return { link, anchor, path: file === "" ? page : posix.join(posix.dirname(page), file) };
    });
}

const brokenLinks = (page, markdown) =>
  linksOf(page, markdown)
    .filter(({ path, anchor }) => !existsSync(join(ROOT, path)) || (anchor && !anchorsOf(read(path)).includes(anchor)))
    .map(({ link }) => `${page}: ${link}`);

test("every relative link leads to a file, and to a heading in it", () => {
  expect(PAGES.flatMap(({ path }) => brokenLinks(path))).toEqual([]);
});

test("a link to a missing file or heading is found", () => {
  const markdown = '[a](../README.md#licence) [b](../README.md#nothing) <img src="none.png"> `[c](code.md)`';
  expect(brokenLinks("docs/new.md", markdown)).toEqual(["docs/new.md: ../README.md#nothing", "docs/new.md: none.png"]);
});

test("the index lists every page", () => {
  const listed = new Set(["README.md", "docs/README.md", ...linksOf("docs/README.md").map(({ path }) => path)]);
  expect(PAGES.map(({ path }) => path).filter((path) => !listed.has(path))).toEqual([]);
});

test("the README's figures are those of the pages' tables; `node scripts/readme.js` rewrites them", () => {
  expect(withFigures(README.replaceAll(/(?<=<!--[\w-]+-->)[^<]*/g, ""))).toBe(README);
});

test("the README is under 9,000 characters", () => {
  expect(README.length).toBeLessThan(9000);
});
