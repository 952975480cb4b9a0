import { keepInAddress } from "./address.js";
import { type Child, element } from "./dom.js";

export interface Drawing {
  /** A chart, or a sentence that says why there is none. */
  readonly content: SVGSVGElement | string;
  readonly caption?: readonly (string | false | undefined)[];
  readonly controls?: readonly Child[];
}

/** A titled figure. A control calls `choose`, which draws it again with that choice changed. */
export function figureCard<Choices extends object>(
  title: string,
  draw: (choices: Partial<Choices>, choose: (changed: Partial<Choices>) => void) => Drawing,
): HTMLElement {
  const card = element("figure", "");
  const choices: Partial<Choices> = {};
  const redraw = (changed = choices) => {
    const focused = document.activeElement?.ariaLabel;
    const { content, caption = [], controls = [] } = draw(Object.assign(choices, changed), redraw);
    const save = element("button", "", "Save SVG");
    const isChart = typeof content !== "string";
    if (isChart) {
      content.setAttribute("role", "img");
      content.setAttribute("aria-label", title);
      save.addEventListener("click", () => download(content, `${title.toLowerCase().replace(/\W+/g, "-")}.svg`));
    }
    card.replaceChildren(
      element("header", "", element("h2", "", title), isChart && save),
      element("div", "controls", ...controls),
      isChart ? content : element("p", "empty", content),
      element("figcaption", "", caption.filter(Boolean).join(" ")),
    );
    [...card.querySelectorAll("select")].find((select) => select.ariaLabel === focused)?.focus();
  };
  redraw();
  keepInAddress(card);
  return card;
}

/** A name can hold characters that XML has no way to write. */
const NOT_XML = /[^\t\n\r\u0020-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/gu;

function download(svg: SVGSVGElement, fileName: string): void {
  const copy = svg.cloneNode(true) as SVGSVGElement;
  for (const part of copy.querySelectorAll('[aria-label="tip"], style')) part.remove();
  copy.style.background = "white";
  const text = new XMLSerializer().serializeToString(copy).replace(NOT_XML, "\ufffd");
  const link = element("a", "");
  link.download = fileName;
  link.href = URL.createObjectURL(
    new Blob([`<?xml version="1.0" encoding="UTF-8"?>\n${text}\n`], { type: "image/svg+xml" }),
  );
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
