import * as Plot from "@observablehq/plot";
import type { Curve } from "../report-data.js";
import { FONT_FAMILY, FONT_SIZE, fitted, type Legend, lineLegend, lineStyle, strokeOf, textWidth } from "./legend.js";
import { showShare } from "./units.js";

export const HALF_WIDTH = 548;
export const FULL_WIDTH = 1146;
export const MARGIN_LEFT = 66;
const MARGIN_RIGHT = 24;

/** Nothing else styles a chart, so it looks the same in the page and in a saved file. `height` excludes the legend. */
export function chart(options: Plot.PlotOptions, legend: Legend = { height: 0, marks: [] }): SVGSVGElement {
  const width = options.width ?? HALF_WIDTH;
  const height = (options.height ?? 300) + legend.height;
  const axis = { labelAnchor: "center", labelArrow: "none" } as const;
  const svg = Plot.plot({
    marginLeft: MARGIN_LEFT,
    marginRight: MARGIN_RIGHT,
    marginBottom: 44,
    ...options,
    width,
    height,
    marginTop: (options.marginTop ?? 10) + legend.height,
    x: { ...axis, ...options.x },
    y: { ...axis, ...options.y },
  }) as SVGSVGElement;
  svg.setAttribute("font-family", FONT_FAMILY);
  svg.setAttribute("font-size", String(FONT_SIZE));
  svg.setAttribute("color", "#1c2128");

  const pixels = { type: "identity", axis: null } as const;
  const key = document.createElementNS(svg.namespaceURI, "g");
  key.setAttribute("aria-label", "legend");
  key.append(...Plot.plot({ width, height, x: pixels, y: pixels, marks: legend.marks }).querySelectorAll(":scope > g"));
  // First, so that tips cover it.
  svg.prepend(key);
  return svg;
}

/** The left and bottom edges of each panel. */
export const axisLines = (options: Plot.MarkOptions = {}) => [
  Plot.frame({ anchor: "left", strokeWidth: 0.8, ...options }),
  Plot.frame({ anchor: "bottom", strokeWidth: 0.8, ...options }),
];

export interface Point {
  readonly x: number;
  readonly y: number;
  /** What hovering near it shows. */
  readonly tip: string;
}

export const tips = (points: readonly Point[], options: Plot.TipOptions & Plot.PointerOptions = {}) =>
  Plot.tip(points, Plot.pointer({ x: "x", y: "y", title: "tip", lineWidth: 32, maxRadius: 60, ...options }));

interface Line {
  readonly name: string;
  /** For `lineStyle`. */
  readonly style: number;
  readonly points: readonly Point[];
}

export function lineChart(
  lines: readonly Line[],
  { x, y, ...look }: { x: Plot.ScaleOptions; y: Plot.ScaleOptions; curve?: Plot.CurveName; symbols?: boolean },
): SVGSVGElement {
  const styled = lines.map((line) => ({
    ...line,
    ...lineStyle(line.style),
    ...(!look.symbols && { symbol: undefined }),
  }));
  const all = lines.flatMap(({ points }) => points);
  const marks = styled.map((line) => [
    Plot.line(line.points, { x: "x", y: "y", curve: look.curve, ...strokeOf(line) }),
    line.symbol && Plot.dot(line.points, { x: "x", y: "y", symbol: line.symbol, fill: line.colour, r: 3.2 }),
  ]);
  const pointed = Plot.dot(all, Plot.pointer({ x: "x", y: "y", r: 5, maxRadius: 60 }));
  return chart(
    {
      x: { grid: true, ticks: 6, ...x },
      y: { grid: true, ticks: 6, ...y },
      marks: [axisLines(), marks, pointed, tips(all)],
    },
    lineLegend(styled, MARGIN_LEFT, HALF_WIDTH - MARGIN_RIGHT),
  );
}

/** Cumulative distributions. `things` names what was counted. */
export function distributionChart(
  curves: readonly { name: string; style: number; curve: Curve }[],
  things: string,
  x: Plot.ScaleOptions,
  show: (value: number) => string,
): SVGSVGElement {
  const lines = curves.map(({ name, style, curve }) => {
    const points = curve.map(([value, share]) => ({
      x: value,
      y: 100 * share,
      tip: `${name}\n${showShare(share)} of ${things}: at most ${show(value)}`,
    }));
    return { name, style, points: [{ ...points[0], y: 0 }, ...points] };
  });
  return lineChart(lines, {
    x,
    y: { label: `Cumulative share of ${things} (%)`, domain: [0, 100] },
    curve: "step-after",
  });
}

/** A named row for each series, from the top down. Row i spans from i to i + 1. */
export function rowLayout(series: readonly { readonly name: string }[], x: Plot.ScaleOptions, rowHeight: number) {
  const names = series.map(({ name }) => fitted(name, 240));
  return {
    width: FULL_WIDTH,
    height: 54 + rowHeight * series.length,
    marginLeft: 20 + Math.max(...names.map(textWidth)),
    x: { ...x, grid: true },
    y: {
      label: null,
      domain: [series.length, 0],
      ticks: names.map((_, row) => row + 0.5),
      tickFormat: (middle: number) => names[Math.floor(middle)],
      tickSize: 0,
    },
  };
}
