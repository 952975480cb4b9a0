/** Reads YAML, and so JSON, in time and memory that the limits bound. */
import {
  Composer,
  CST,
  type Document,
  isAlias,
  isCollection,
  isMap,
  isPair,
  isScalar,
  Lexer,
  LineCounter,
  type ParsedNode,
  Parser,
  visit,
  type YAMLMap,
} from "yaml";
import { InputError, type Location, quote } from "../../base/settings/errors.js";
import { LIMITS } from "../../base/settings/limits.js";
import { formatCount, POINT_OR_THOUSANDS } from "../../base/settings/units.js";

const GUID_DIGITS = 16;
/** By what the faulty line holds. */
const HINTS = [
  [/[\s[,][\w.-]+\[\d/, ' Inside [ ] or { }, a range of hosts needs quotes: "node[01-16]".'],
  [/(?<!\S)\/[/*]/, " A comment begins with #."],
] as const;

const TOO_DEEP = `This is nested more deeply than the limit of ${LIMITS.nesting} lists and mappings.`;
const MOST_VALUES = `the limit of ${formatCount(LIMITS.scenarioValues)} keys and values`;

const TOO_LONG = `This has more than ${MOST_VALUES}, or as many lines. Long lists of flows belong in a CSV file.`;
/** The lexer's words that begin a value. */
const VALUES = new Set(["scalar", "single-quoted-scalar", "double-quoted-scalar", "flow-seq-start", "flow-map-start"]);

type Refuse = (offset: number, problem: string) => InputError;

export function parseYaml(saved: string, locate: (line: number) => Location) {
  // Text copied from a web page has non-breaking spaces, which YAML takes for letters.
  const text = saved.replace(/\r\n?/g, "\n").replaceAll("\u00a0", " ");
  const refuse: Refuse = (offset, problem) => new InputError(problem, locate(text.slice(0, offset).split("\n").length));
  checkCounts(text, refuse);
  const lines = new LineCounter();
  // The library's own search for repeated keys takes quadratic time.
  const composer = new Composer({ merge: true, uniqueKeys: false });
  const [document, second] = composer.compose(tokensOf(text, lines, refuse), true, text.length);
  const invalid: Refuse = (offset, message) => {
    const { line } = lines.linePos(offset);
    const near = text.slice(lines.lineStarts[line - 1], lines.lineStarts[line]).trim();
    const hint = HINTS.find(([pattern]) => pattern.test(near))?.[1] ?? "";
    return refuse(offset, `This is not valid YAML or JSON${near ? `, near ${quote(near)}` : ""}: ${message}.${hint}`);
  };
  const [fault] = [...document.errors, ...document.warnings];
  if (fault) throw invalid(fault.pos[0], fault.message);
  if (second) throw invalid(second.range[0], "A file holds one document, without a second ---");
  new Expansion(refuse, invalid).of(document.contents);
  keepSpellings(document, text, refuse);
  try {
    return { document, lines, data: document.toJS({ maxAliasCount: -1 }) as unknown };
  } catch (error) {
    throw refuse(0, `This is not valid YAML: ${(error as Error).message}.`);
  }
}

/** Counting words takes little memory, and a fraction of the time that parsing them would. */
function checkCounts(text: string, refuse: Refuse): void {
  const counts = new Map<string, number>();
  const count = (what: string) => counts.set(what, (counts.get(what) ?? 0) + 1).get(what) as number;
  let offset = 0;
  let isScalarText = false;
  for (const lexeme of new Lexer().lex(text)) {
    const type: string | null = isScalarText ? null : CST.tokenType(lexeme);
    isScalarText = type === "scalar";
    // Line ends, commas and other marks take memory too, even without a value between them.
    if (type && type !== "space" && count(VALUES.has(type) ? "value" : type) > LIMITS.scenarioValues) {
      throw refuse(offset, TOO_LONG);
    }
    if ((type === "alias" || type === "anchor") && count("reference") > LIMITS.scenarioAliases) {
      throw refuse(
        offset,
        `This has more than the limit of ${formatCount(LIMITS.scenarioAliases)} anchors and aliases.`,
      );
    }
    // These three are the lexer's signals, and no part of the text.
    if (type !== "scalar" && type !== "doc-mode" && type !== "flow-error-end") offset += lexeme.length;
  }
}

/** The library composes by recursion, so depth is checked before. */
function* tokensOf(text: string, lines: LineCounter, refuse: Refuse): Generator<CST.Token> {
  const parser = new Parser(lines.addNewLine);
  lines.addNewLine(0);
  for (const lexeme of new Lexer().lex(text)) {
    yield* parser.next(lexeme);
    // The document is at the bottom of the stack, and a scalar may be on top.
    if (parser.stack.length > LIMITS.nesting + 2) throw refuse(parser.offset, TOO_DEEP);
  }
  yield* parser.end();
}

interface Extent {
  readonly values: number;
  readonly depth: number;
}

const SCALAR: Extent = { values: 1, depth: 0 };

/** Measures what a document comes to with its aliases expanded, without expanding them. */
class Expansion {
  /** By anchor. It is `open` within the anchor's own node. */
  private readonly anchors = new Map<string, Extent | "open">();

  constructor(
    private readonly refuse: Refuse,
    private readonly invalid: Refuse,
  ) {}

  of(node: ParsedNode | null): Extent {
    if (!node) return SCALAR;
    const [offset] = node.range;
    if (isAlias(node)) {
      const extent = this.anchors.get(node.source);
      if (!extent) throw this.invalid(offset, `No anchor &${node.source} comes before this alias`);
      if (extent === "open") throw this.refuse(offset, `The alias ${quote(node.source)} is inside its own anchor.`);
      return extent;
    }
    if (node.anchor) this.anchors.set(node.anchor, "open");
    let [values, depth] = [1, 0];
    if (isMap(node)) this.checkKeys(node);
    for (const item of isCollection(node) ? node.items : []) {
      for (const child of (isPair(item) ? [item.key, item.value] : [item]) as (ParsedNode | null)[]) {
        const extent = this.of(child);
        values += extent.values;
        depth = Math.max(depth, extent.depth + 1);
        if (values <= LIMITS.scenarioValues) continue;
        throw this.refuse(child?.range[0] ?? offset, `With its aliases expanded, this has more than ${MOST_VALUES}.`);
      }
    }
    if (depth > LIMITS.nesting) throw this.refuse(offset, TOO_DEEP);
    if (node.anchor && this.anchors.get(node.anchor) === "open") this.anchors.set(node.anchor, { values, depth });
    return { values, depth };
  }

  private checkKeys({ items, flow }: YAMLMap.Parsed): void {
    const seen = new Set<unknown>();
    for (const { key, value } of items) {
      if (!isScalar(key)) throw this.invalid(key.range[0], "A key must be a word, not a list, a mapping or an alias");
      if (flow && value === null) {
        const rule = "Inside { }, a comma ends a value, even in a number, and a colon needs a space after it.";
        throw this.refuse(key.range[0], `${quote(key.source)} is read as a key without a value. ${rule}`);
      }
      // Each merge key, <<, is a symbol of its own.
      const name = typeof key.value === "symbol" ? key.value : String(key.value);
      if (seen.has(name)) throw this.invalid(key.range[0], "Map keys must be unique");
      seen.add(name);
    }
  }
}

/**
 * Keeps as text what YAML would turn into another number than was meant: a GUID, which it would round, and `1.000`, which
 * only its setting can tell from a thousand. No host's number has as many digits as a GUID.
 */
function keepSpellings(document: Document, text: string, refuse: Refuse): void {
  visit(document, {
    Scalar(_, node) {
      const { value, source = "" } = node;
      if (typeof value !== "number") return;
      const offset = node.range?.[0] ?? 0;
      if (/^0\d\d$/.test(source) && /(?<![\w.])[1-9]\d{0,2},$/.test(text.slice(Math.max(0, offset - 5), offset)))
        throw refuse(offset, `The comma before ${source} begins another value. Write no thousands separator.`);
      const isGuid = source.startsWith("0x") && (source.length === 2 + GUID_DIGITS || !Number.isSafeInteger(value));
      if (isGuid || POINT_OR_THOUSANDS.test(source)) node.value = source;
    },
  });
}
