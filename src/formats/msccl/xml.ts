/** The elements of an MSCCL file, each with its line. Letter case makes no difference to names. */

import { parseXml, XmlElement, XmlError, XmlText } from "@rgrove/parse-xml";
import { countUpTo } from "../../base/collections/sorted.js";
import { InputError, quote } from "../../base/settings/errors.js";
import { formatBytes } from "../../base/settings/units.js";
import { Place } from "../text/place.js";
import { readWhole } from "../text/values.js";

/** The parser holds the whole tree, at about ten times the size of the text. */
const MAX_XML_BYTES = 150_000_000;

export class XmlFile {
  readonly root: Element;
  /** What is there but not read, such as "the attribute x of <tb>", with its first line. */
  readonly unused = new Map<string, number>();
  private readonly lineStarts: number[];

  constructor(
    readonly path: string,
    saved: string,
  ) {
    if (saved.length > MAX_XML_BYTES) {
      throw new InputError(`This is larger than the limit for XML, ${formatBytes(MAX_XML_BYTES)}.`, { file: path });
    }
    // XML allows nothing above its declaration, not even an empty line.
    const text = saved.replace(/\r\n?/g, "\n").replace(/^(\s+)(<\?xml\s[^>]*>)/, "$2$1");
    this.lineStarts = [0];
    for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) this.lineStarts.push(at + 1);
    this.root = new Element(this, parseRoot(path, text));
  }

  lineAt(offset: number): number {
    return countUpTo(this.lineStarts, offset);
  }

  noteUnused(what: string, line: number): void {
    if (!this.unused.has(what)) this.unused.set(what, line);
  }
}

function parseRoot(file: string, text: string): XmlElement {
  try {
    return parseXml(text, { includeOffsets: true }).root as XmlElement;
  } catch (error) {
    if (error instanceof RangeError) throw new InputError("The elements are nested too deeply.", { file, line: 1 });
    if (!(error instanceof XmlError)) throw error;
    const problem = error.message.split("\n")[0].replace(/ \(line \d+.*/, "");
    const hint = /<\/algo\s*>/i.test(text) ? "" : " There is no </algo>: is the file cut short?";
    throw new InputError(`This is not well-formed XML: ${problem.slice(0, 200)}.${hint}`, { file, line: error.line });
  }
}

export class Element extends Place {
  readonly name: string;
  private readonly attributes = new Map<string, string>();

  constructor(
    private readonly source: XmlFile,
    private readonly node: XmlElement,
  ) {
    super(source.path, source.lineAt(node.start));
    this.name = node.name.toLowerCase();
    for (const key in node.attributes) {
      if (this.attributes.has(key.toLowerCase())) throw this.error(`<${this.name}> gives ${key} twice.`);
      this.attributes.set(key.toLowerCase(), node.attributes[key].trim());
    }
  }

  /** Notes any attribute but `attributes`, and any content but the elements `names`, as unused. Gives those elements. */
  open(attributes: ReadonlySet<string>, ...names: string[]): Element[] {
    const { source, name } = this;
    for (const key of this.attributes.keys()) {
      if (!attributes.has(key)) source.noteUnused(`The attribute ${quote(key)} of <${name}>`, this.line);
    }
    const children: Element[] = [];
    for (const node of this.node.children) {
      if (node instanceof XmlElement) {
        const child = new Element(source, node);
        if (names.includes(child.name)) children.push(child);
        else source.noteUnused(`The element <${child.name}> in <${name}>`, child.line);
      } else if (node instanceof XmlText && node.text.trim() !== "") {
        source.noteUnused(`Text in <${name}>`, source.lineAt(node.start + node.text.search(/\S/)));
      }
    }
    return children;
  }

  hasOnly(attributes: ReadonlySet<string>): boolean {
    return [...this.attributes.keys()].every((key) => attributes.has(key));
  }

  text(key: string): string | undefined {
    return this.attributes.get(key.toLowerCase());
  }

  /** Without a `fallback`, the attribute must be there. */
  whole(key: string, min: number, max: number, fallback?: number): number {
    const text = this.text(key);
    if (text === "-1" && min === -1) return -1;
    if (text !== undefined) return readWhole(this, `${key} of <${this.name}>`, text, min, max);
    if (fallback === undefined) throw this.error(`<${this.name}> needs the attribute ${key}.`);
    return fallback;
  }
}
