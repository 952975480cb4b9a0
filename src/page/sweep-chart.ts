import * as Plot from "@observablehq/plot";
import type { Estimate, SizeBin, Statistic, SweepData } from "../report/pages/sweep-data.js";
import { aboutBytes, counted, figure } from "../report/words.js";
import { chart, FULL_WIDTH, MARGIN_LEFT, tips } from "./chart.js";
import { sizeRange } from "./flow-figures.js";
import { fitted, lineLegend, lineStyle, strokeOf, textWidth } from "./legend.js";
import { FLOW_SIZE, type View } from "./sweep-view.js";
import { exactly, extent, inUnit, type Unit, unitOfBytes, unitOfUs, wideScale } from "./units.js";

const PANEL_HEIGHT = 290;

/** Where each estimate stands along the x axis. Categories stand at 0, 1, 2 and so on, and no line joins them. */
interface Placing {
  readonly scale: Plot.ScaleOptions;
  readonly at: (estimate: Estimate) => number;
  readonly isCategory?: boolean;
}

function binName({ fromBytes, toBytes, fixed }: SizeBin): string {
  if (toBytes === null) return `≥ ${aboutBytes(fromBytes)}`;
  return fixed && fromBytes === 0 ? `< ${aboutBytes(toBytes)}` : sizeRange(fromBytes, toBytes);
}

/** Labels at the given places, thinned out until they fit. */
function ticksAt(places: readonly number[], labels: readonly string[], width: number) {
  const room = Math.max(70, width / labels.length - 6);
  const texts = labels.map((label) => fitted(label, room));
  const every = Math.ceil((labels.length * (Math.max(...texts.map(textWidth)) + 6)) / width);
  return {
    ticks: places.filter((_, index) => index % every === 0),
    tickFormat: (place: number) => texts[places.indexOf(place)],
  };
}

function evenly(label: string | null, labels: readonly string[], width: number): Plot.ScaleOptions {
  return { label, domain: [-0.5, labels.length - 0.5], ...ticksAt([...labels.keys()], labels, width) };
}

function placing({ axes, cells }: SweepData, view: View, estimates: readonly Estimate[], width: number): Placing {
  if (view.x === FLOW_SIZE) {
    const binOf = (estimate: Estimate) => view.scope.bins[estimate[5] ?? 0];
    const bins = estimates.map(binOf);
    if (bins.every(({ fixed }) => fixed)) {
      const names = [...new Set(bins.toSorted((a, b) => a.fromBytes - b.fromBytes).map(binName))];
      return { scale: evenly("Flow size", names, width), at: (estimate) => names.indexOf(binName(binOf(estimate))) };
    }
    const at = (estimate: Estimate) => Math.max(1, binOf(estimate).toBytes ?? binOf(estimate).fromBytes);
    return { scale: wideScale("Flow size", estimates.map(at), aboutBytes), at };
  }
  if (view.x < 0) return { scale: evenly(null, [""], width), at: () => 0, isCategory: true };
  const { name, labels, amounts } = axes[view.x];
  const labelOf = ([cell]: Estimate) => cells[cell][view.x];
  if (!amounts) return { scale: evenly(name, labels, width), at: labelOf, isCategory: true };
  const [least, most] = extent(amounts);
  const isLog = least > 0 && most / least >= 16;
  const scale: Plot.ScaleOptions = {
    label: isLog ? `${name}, log scale` : name,
    type: isLog ? "log" : "linear",
    inset: 24,
  };
  return {
    scale: { ...scale, domain: [least, most], ...ticksAt(amounts, labels, width) },
    at: (estimate) => amounts[labelOf(estimate)],
  };
}

function unitOf({ unit }: Statistic, largest: number): Unit {
  if (unit === "us") return unitOfUs(largest);
  return unit === "bytes" ? unitOfBytes(largest) : { name: "", size: 1 };
}

/** Means of a wide range read best on a logarithmic scale, unless some are zero. */
export function suitsLog(estimates: readonly Estimate[]): boolean {
  const [least, most] = extent(estimates.map(([, mean]) => mean));
  return least > 0 && most / least >= 10;
}

export function sweepChart(data: SweepData, view: View, estimates: readonly Estimate[], isLog: boolean): SVGSVGElement {
  const { axes, cells } = data;
  const labelOf = (axis: number, [cell]: Estimate) => (axis < 0 ? 0 : cells[cell][axis]);
  const used = (axis: number) =>
    [...new Set(estimates.map((estimate) => labelOf(axis, estimate)))].sort((a, b) => a - b);
  const [lines, panels] = [used(view.lines), used(view.panels)];
  const columns = panels.length === 4 ? 2 : Math.min(3, panels.length);
  const width = columns === 1 ? 680 : FULL_WIDTH;
  const panelWidth = (width - MARGIN_LEFT - 24) / columns - 30;
  const x = placing(data, view, estimates, panelWidth);
  const unit = unitOf(view.statistic, extent(estimates.map(([, mean]) => mean))[1]);
  const facetOf = (panel: number) => ({
    fx: panels.indexOf(panel) % columns,
    fy: Math.floor(panels.indexOf(panel) / columns),
  });

  const points = estimates.map((estimate) => {
    const [, mean, margin, , incomplete] = estimate;
    const line = labelOf(view.lines, estimate);
    const dodge = x.isCategory ? (0.6 * (lines.indexOf(line) - (lines.length - 1) / 2)) / lines.length : 0;
    const [y, low, high] = [mean, mean - (margin ?? 0), mean + (margin ?? 0)].map((value) => value / unit.size);
    const tip = describe(data, view, estimate, unit);
    return {
      ...facetOf(labelOf(view.panels, estimate)),
      x: x.at(estimate) + dodge,
      y,
      low,
      high,
      line,
      incomplete,
      tip,
    };
  });
  const { name, unit: kind } = view.statistic;
  const label =
    name[0].replace(/[^p]/, (letter) => letter.toUpperCase()) + name.slice(1) + (unit.name && ` (${unit.name})`);
  // No slowdown is below 1 and nothing else below 0, though an interval can reach there.
  const floor = kind === "ratio" ? [1] : isLog ? [] : [0];
  const values = [...floor, ...points.flatMap(({ y, high }) => [y, high])];
  const y = isLog
    ? wideScale(label, values)
    : { label, domain: [floor[0], Math.max(...values) * 1.02 || 1], nice: true, ticks: 6, tickFormat: exactly };

  const facets = { fx: "fx", fy: "fy" };
  const marks = lines.map((line) => {
    const style = lineStyle(line);
    const own = points.filter((point) => point.line === line).sort((a, b) => a.x - b.x);
    const dot = { ...facets, x: "x", y: "y", symbol: style.symbol, stroke: style.colour, r: x.isCategory ? 4.5 : 3 };
    return [
      Plot.ruleX(
        own.filter(({ low, high }) => low < high),
        {
          ...facets,
          x: "x",
          y1: ({ low }) => Math.max(y.domain[0], low),
          y2: "high",
          stroke: style.colour,
          strokeOpacity: 0.55,
          strokeWidth: 1.2,
        },
      ),
      x.isCategory ? null : Plot.line(own, { ...facets, x: "x", y: "y", ...strokeOf(style) }),
      Plot.dot(own, { ...dot, fill: ({ incomplete }) => (incomplete > 0 ? "white" : style.colour) }),
    ];
  });
  const frames = panels.map((panel) => ({
    ...facetOf(panel),
    text: view.panels < 0 ? "" : fitted(`${axes[view.panels].name} = ${axes[view.panels].labels[panel]}`, panelWidth),
  }));
  const legend =
    view.lines < 0 ? [] : lines.map((line) => ({ name: axes[view.lines].labels[line], ...lineStyle(line) }));
  const rows = Math.ceil(panels.length / columns);
  return chart(
    {
      width,
      height: 80 + PANEL_HEIGHT * rows,
      marginTop: view.panels < 0 ? 12 : 32,
      x: { grid: !x.isCategory, ...x.scale },
      y: { grid: true, ...y },
      fx: { axis: null, padding: columns > 1 ? 0.1 : 0, paddingOuter: 0 },
      fy: { axis: null, padding: rows > 1 ? 0.17 : 0, paddingOuter: 0 },
      marks: [
        Plot.rect(frames, { ...facets, stroke: "currentColor", strokeWidth: 0.8 }),
        Plot.text(frames, { ...facets, text: "text", frameAnchor: "top", dy: -18, fontWeight: "bold" }),
        marks,
        tips(points, facets),
      ],
    },
    lineLegend(legend, MARGIN_LEFT, width - 24),
  );
}

function describe({ axes, cells }: SweepData, view: View, estimate: Estimate, unit: Unit): string {
  const [cell, mean, margin, seeds, incomplete, bin] = estimate;
  const interval = margin === null ? "" : ` ± ${inUnit(margin, unit)}`;
  return [
    `${view.statistic.name}: ${inUnit(mean, unit)}${interval}`,
    ...axes.map(({ name, labels }, axis) => `${name}: ${labels[cells[cell][axis]]}`),
    ...(bin === undefined ? [] : [`Flow size: ${binName(view.scope.bins[bin])}`]),
    counted(seeds, "seed") + (incomplete > 0 ? `, ${figure(incomplete)} incomplete` : ""),
  ].join("\n");
}
