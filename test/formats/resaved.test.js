import { describe, expect, test } from "vitest";
import { expectRefusal, folder, fromText } from "./helpers.js";
import { READERS, saveCompanions } from "./readers.js";

saveCompanions(folder);

const ALL = ["table", "fields", "tool", "code", "yaml"];
const WORDS = ["table", "fields", "tool"];
const CELLS = ["table", "fields"];

const eachLine = (text, change) => text.replace(/.+/g, change);
const eachRow = (text, change) => eachLine(text, (line) => change(line.split(/[ ,]/)));
const decimalCommas = (text) => text.replace(/(?<=\d)\.(?=\d)/g, ",");
const semicolons = (text) => eachRow(text, (cells) => cells.join(";"));
const titled = (text) => `Run four of the study\n=====\n2024 edition\n12/03/2024\n\n${text}`;
const WARNS_OF_TITLE = /GOAL|forwarding|config/;

/** Ways to save a file that leave its meaning alone, the forms that each applies to, and readers that it does not. */
const RESAVINGS = [
  ["CRLF", ALL, (text) => text.replaceAll("\n", "\r\n")],
  ["CR", ALL, (text) => text.replaceAll("\n", "\r")],
  ["a byte-order mark", ALL, (text) => `\ufeff${text}`],
  ["UTF-16", ALL, (text) => Buffer.from(`\ufeff${text}`, "utf16le")],
  ["big-endian UTF-16", ALL, (text) => Buffer.from(`\ufeff${text}`, "utf16le").swap16()],
  ["no final newline", ALL, (text) => text.trimEnd()],
  ["empty lines", ALL, (text) => `\n${text.replaceAll("\n", "\n\n")}`],
  ["trailing blanks", ALL, (text) => text.replaceAll("\n", " \t\n")],
  ["1e6", ALL, (text) => text.replace(/\b1000000\b/g, "1e6").replace(/\b1500\b/g, "1.5E+03")],
  ["indentation", [...WORDS, "code"], (text) => eachLine(text, "  $&")],
  ["tabs for spaces", ["fields", "tool", "code"], (text) => text.replaceAll(" ", "\t")],
  ["padding", ["fields", "tool", "code"], (text) => text.replaceAll(" ", " \t ")],
  ["non-breaking spaces", ["fields", "tool", "yaml"], (text) => text.replaceAll(" ", "\u00a0")],
  ["a comment above", [...WORDS, "yaml"], (text) => `# Saved on Monday, with "care"\n${text}`],
  ["comments beside", [...WORDS, "yaml"], (text) => eachLine(text, "$& # note"), /ibnet|forwarding|Darshan/],
  ["a title", WORDS, titled, WARNS_OF_TITLE],
  ["a shell's prompt", ["tool"], (text) => `$ cat our-cluster.txt\n${text}`, /GOAL|forwarding/],
  ["lower case", WORDS, (text) => text.toLowerCase(), /ibnetdiscover/],
  ["capitals", WORDS, (text) => text.toUpperCase().replaceAll("GBPS", "Gbps"), /config|ibnet|name-map|conf$/],
  ["commas and spaces", CELLS, (text) => eachRow(text, (cells) => cells.join(", "))],
  ["commas", ["fields"], (text) => eachRow(text, (cells) => cells.join(","))],
  ["spaces", ["table"], (text) => eachRow(text, (cells) => `${cells.join("  ")}\t`)],
  ["tabs", ["table"], (text) => eachRow(text, (cells) => cells.join("\t"))],
  ["semicolons", CELLS, semicolons],
  ["semicolons and decimal commas", CELLS, (text) => decimalCommas(semicolons(text))],
  ["tabs and decimal commas", CELLS, (text) => decimalCommas(eachRow(text, (cells) => cells.join("\t")))],
  ["quoted cells", CELLS, (text) => eachRow(text, (cells) => `"${cells.join('","')}"`)],
  ["quoted cells and blanks", CELLS, (text) => eachRow(text, (cells) => `"${cells.join('" ; "')}" `)],
  ["quoted cells between tabs", CELLS, (text) => eachRow(text, (cells) => `"${cells.join('"\t"')}"`)],
  ["a spreadsheet's empty rows", CELLS, (text) => semicolons(text).replace("\n", "\n;;;\n").concat(";;;\n")],
  ["grouped thousands", CELLS, (text) => semicolons(text).replace(/\b1000000\b/g, "1,000,000")],
];

describe.each(READERS)("$name", ({ name, form, read, text }) => {
  const meaningOf = fromText((path, warn) => ({ meaning: read(path, warn) }));
  const resavings = RESAVINGS.filter(
    ([, forms, resave, except]) => forms.includes(form) && !except?.test(name) && resave(text) !== text,
  );

  test.each(resavings)("means the same with %s", (_, __, resave) => {
    const [clean, saved] = [text, resave(text)].map(meaningOf);
    expect(saved.meaning).toEqual(clean.meaning);
    expect(saved.warnings).toHaveLength(clean.warnings.length);
  });
});

test.each(READERS.filter(({ name }) => WARNS_OF_TITLE.test(name)))(
  "$name means the same under a title, and warns of it",
  ({ read, text }) => {
    const meaningOf = fromText((path, warn) => ({ meaning: read(path, warn) }));
    const [clean, saved] = [text, titled(text)].map(meaningOf);
    expect(saved.meaning).toEqual(clean.meaning);
    expect(saved.warnings.length).toBeGreaterThan(clean.warnings.length);
  },
);

const legacy = (text) => Buffer.from(text, "latin1");

test.each([
  ["a JSON scenario", '// Run 4\n{ "jobs": [] }\n', 1, /comment begins with #/],
  ["a YAML scenario", "a: { size: 1,500 }\n", 1, /"500" is read as a key.*comma ends a value/],
  ["a YAML scenario", "a: { size:1MB }\n", 1, /colon needs a space/],
  ["a YAML scenario", "seed: 1\nstop: {{ end }}\n", 2, /key must be a word/],
  ["a CSV flow list", "src;dst;size;start_us\n0;1;500;1.250\n", 2, /could mean 1250 or 1.25/],
  ["a CSV flow list", legacy("src,dst,size,start\n0,1,500,2µs\n"), 2, /start is "2\ufffds"/],
  ["a CSV flow list", "src,dst,size\n0,1,500\u200b\n", 2, /invisible character U\+200B/],
  ["a size matrix", "n/a,0,1000\n300,8192,5\n7000,12,0\n", 1, /row 1, column 1 is "n\/a"/],
  ["a size matrix", "#DIV/0!,0,1000\n300,8192,5\n7000,12,0\n", 1, /row 1, column 1 is "#DIV\/0!"/],
  ["a size distribution", "0 0\n#REF! 0.5\n3000 1\n", 2, /found "#REF! 0.5"/],
  ["a size distribution", "size (KB);cdf\n1.500;0,5\n3000;1\n", 2, /could mean 1500 or 1.5/],
  ["a size distribution", "size in kilobytes,cdf\n15,0.5\n30,1\n", 1, /gives sizes in "kilobytes"/],
  ["a topology.conf", "SwitchName=s Nodes=a;b\n", 1, /Nodes holds ;/],
  ["a topology.conf", "SwitchName=s Nodes='a,b'\n", 1, /Nodes holds '/],
  ["a topology.conf", "SwitchName=s Nodes=a,b // rack 1\n", 1, /# begins a comment/],
  ["a topology.conf", "SwitchName=s, Nodes=a,b\n", 1, /must be one word/],
  ["Chakra's groups", '{\n"pair": [0, 1],\n}\n', 3, /not JSON/],
])("%s that could be misread is refused: %j", (reader, content, line, reason) => {
  const { read } = READERS.find(({ name }) => name === reader);
  expectRefusal(() => fromText(read)(content), line, reason);
});
