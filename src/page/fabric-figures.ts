import * as Plot from "@observablehq/plot";
import type { FabricData, FabricLink, FabricNode, LinkMetric } from "../report/pages/report-data.js";
import { aboutBytes, counted, figure } from "../report/words.js";
import { chart, distributionChart, FULL_WIDTH, tips } from "./chart.js";
import { chooser, note, section, table } from "./dom.js";
import { figureCard } from "./figure.js";
import { fitted, heatLegend, heatScale, textWidth } from "./legend.js";
import { showShare, showUs } from "./units.js";

const METRICS: Record<LinkMetric, { name: string; show: (value: number) => string }> = {
  utilization: { name: "Utilization", show: showShare },
  peakQueueBytes: { name: "Peak queue", show: aboutBytes },
  pausedUs: { name: "Time paused", show: showUs },
  marks: { name: "Marks", show: figure },
  drops: { name: "Drops", show: figure },
  trims: { name: "Trims", show: figure },
};
const KEYS = Object.keys(METRICS) as LinkMetric[];
const ARROWS = 5;
const LISTED = 10;
const FAULTY_LISTED = 40;
const FAULT = "#0072b2";
const FAINT = "#c9ced4";

const hottestFirst = ({ links }: FabricData, metric: LinkMetric) => links.toSorted((a, b) => b[metric] - a[metric]);

export function fabricFigure(fabric: FabricData, cables: number): HTMLElement {
  let metric: LinkMetric = "utilization";
  return figureCard("Fabric and its hot links", (redraw) => {
    const offered = KEYS.filter((key) => key === "utilization" || fabric.links.some((link) => link[key] > 0));
    const options = offered.map((key) => [key, METRICS[key].name] as const);
    const choose = (chosen: LinkMetric) => {
      metric = chosen;
      redraw();
    };
    return {
      content: drawFabric(fabric, metric),
      controls: [chooser("Colour by", options, metric, choose)],
      caption: [
        fabric.hottest
          ? `Of ${counted(2 * cables, "link")}, up to ${fabric.hottest} of the hottest are coloured, over an outline of ${counted(fabric.outline.length, "cable")}.`
          : "A line has the colour of the hottest link between its two nodes, or is grey at zero.",
        "Arrows show the direction of the very hottest.",
        fabric.faultyLinks > 0 && "A blue cross and dashes mark a link that a fault changed.",
        fabric.tiers.length === 0 && "Squares are switches and dots are hosts.",
      ],
    };
  });
}

function drawFabric(fabric: FabricData, metric: LinkMetric): SVGSVGElement {
  const { nodes, tiers, outline, hottest } = fabric;
  const { name, show } = METRICS[metric];
  const ranked = hottestFirst(fabric, metric).slice(0, hottest);
  const byPair = new Map<string, FabricLink[]>();
  for (const link of ranked) {
    const pair = [link.from, link.to].sort().join();
    byPair.set(pair, [...(byPair.get(pair) ?? []), link]);
  }
  const ends = (from: number, to: number) => ({
    x1: nodes[from].x,
    y1: nodes[from].y,
    x2: nodes[to].x,
    y2: nodes[to].y,
  });
  // Coldest first, so that the hot ones lie on top.
  const lines = Array.from(byPair.values(), (links) => ({
    ...ends(links[0].from, links[0].to),
    value: links[0][metric],
    tip: links.slice(0, 2).map(describeLink).join("\n\n"),
  })).reverse();
  const hot = lines.filter(({ value }) => value > 0);
  const top = hot.at(-1)?.value ?? 1;
  const most = metric === "utilization" ? Math.ceil(10 * top) / 10 : top;
  const colours = heatScale(most);
  const stroke = ({ value }: { value: number }) => colours.apply(value);
  const thickest = lines.length > 200 ? 2.2 : 3.2;
  const strokeWidth = ({ value }: { value: number }) => 0.7 + ((thickest - 0.7) * value) / most;
  const along = (line: (typeof lines)[number], share: number) => ({
    ...line,
    x: line.x1 + share * (line.x2 - line.x1),
    y: line.y1 + share * (line.y2 - line.y1),
  });
  // The pointer finds points, not lines. An even number of them avoids the middle, where many cables cross.
  const handles = lines.toReversed().flatMap((line) => {
    const count = 2 * Math.ceil(Math.hypot(12 * (line.x2 - line.x1), 8 * (line.y2 - line.y1)));
    return Array.from({ length: count }, (_, index) => along(line, (index + 0.5) / count));
  });
  const arrows = hot
    .slice(-ARROWS)
    .filter(({ value }) => value > top / 2)
    .map((line) => along(line, 0.62));
  const crosses = fabric.links
    .filter(({ fault }) => fault)
    .map((link) => {
      // Both directions share one place, off the middle, where many cables cross.
      const { x1, y1, x2, y2 } = ends(Math.min(link.from, link.to), Math.max(link.from, link.to));
      return { x: x1 + 0.3 * (x2 - x1), y: y1 + 0.3 * (y2 - y1), x1, y1, x2, y2 };
    });
  const segment = { x1: "x1", y1: "y1", x2: "x2", y2: "y2" };

  const tierLabels = tiers.map((tier) => ({ y: tier.y, text: `${tier.name} × ${figure(tier.count)}` }));
  const isRing = tiers.length === 0;
  const marginLeft = isRing ? 40 : 24 + Math.max(...tierLabels.map(({ text }) => textWidth(text)));
  const width = isRing ? 600 : FULL_WIDTH;
  const marks = [
    Plot.link(
      outline.map(([a, b]) => ends(a, b)),
      { ...segment, stroke: FAINT, strokeWidth: 0.4, strokeOpacity: 0.55 },
    ),
    Plot.link(lines.slice(0, lines.length - hot.length), { ...segment, stroke: FAINT, strokeWidth: 0.7 }),
    Plot.link(hot, { ...segment, stroke, strokeWidth }),
    Plot.arrow(arrows, {
      x1: "x1",
      y1: "y1",
      x2: "x",
      y2: "y",
      stroke,
      strokeWidth: 2.2,
      headLength: 9,
      headAngle: 50,
    }),
    Plot.link(handles, Plot.pointer({ ...segment, px: "x", py: "y", stroke: "#0072b2", strokeWidth: 4 })),
    Plot.link(crosses, { ...segment, stroke: FAULT, strokeWidth: 1.4, strokeDasharray: "5 5" }),
    Plot.dot(crosses, { x: "x", y: "y", symbol: "times", r: 7, stroke: "white", strokeWidth: 6 }),
    Plot.dot(crosses, {
      x: "x",
      y: "y",
      symbol: "times",
      r: 7,
      stroke: FAULT,
      strokeWidth: 3,
      className: "faults",
    }),
    Plot.text(tierLabels, { y: "y", text: "text", frameAnchor: "left", textAnchor: "end", dx: -14 }),
    isRing ? ringNodes(nodes) : tiers.map((tier) => tierNodes(nodes, tier, width - marginLeft - 24)),
    tips(handles, { maxRadius: 40 }),
  ];
  const unitSquare = { axis: null, domain: [0, 1] };
  return chart(
    {
      ...{ width, marginLeft, marginRight: isRing ? 40 : 24, marginTop: 24, marginBottom: 24 },
      height: isRing ? 568 : 48 + Math.max(150, 125 * (tiers.length - 1)),
      ...{ x: unitSquare, y: unitSquare, marks },
    },
    heatLegend(name, most, show, marginLeft),
  );
}

function describeLink(link: FabricLink): string {
  const facts = KEYS.filter((key) => key === "utilization" || link[key] > 0);
  return [
    link.name,
    ...facts.map((key) => `${METRICS[key].name}: ${METRICS[key].show(link[key])}`),
    ...(link.fault ? [`It ${link.fault}`] : []),
  ].join("\n");
}

function nodeDots(nodes: readonly FabricNode[], r: number) {
  const symbol = (node: FabricNode) => (node.isSwitch ? "square" : "circle");
  return Plot.dot(nodes, { x: "x", y: "y", r, symbol, fill: "#39424e" });
}

function nodeNames(nodes: readonly FabricNode[], options: Plot.TextOptions) {
  const text = (node: FabricNode) => fitted(node.name, 110);
  return Plot.text(nodes, { x: "x", y: "y", text, fontSize: 11, fill: "currentColor", stroke: "white", ...options });
}

/** A tier too crowded for dots is a bar, and names appear where they fit. */
function tierNodes(nodes: readonly FabricNode[], { y, count }: FabricData["tiers"][number], width: number) {
  const pitch = width / count;
  if (pitch < 4) return Plot.ruleY([y], { stroke: "#39424e", strokeWidth: 5 });
  const own = nodes.filter((node) => Math.abs(node.y - y) < 1e-3);
  const fits = own.every((node) => 0.85 * Math.min(110, textWidth(node.name)) + 3 < pitch);
  const r = Math.min(own[0]?.isSwitch ? 6 : 4, pitch / 3);
  return [nodeDots(own, r), fits ? nodeNames(own, { dy: y > 0 ? -14 : 14 }) : null];
}

function ringNodes(nodes: readonly FabricNode[]) {
  return [true, false].map((isSwitch) => {
    const own = nodes.filter((node) => node.isSwitch === isSwitch);
    const r = Math.max(1, Math.min(isSwitch ? 6 : 4, 350 / own.length));
    return [nodeDots(own, r), own.length <= 20 ? nodeNames(own, { dy: -14 }) : null];
  });
}

export function utilizationFigure({ utilization }: FabricData): HTMLElement {
  return figureCard("Utilization of all links", () => {
    if (utilization.length === 0) return { content: "The fabric has no links." };
    const curves = utilization.map(({ name, curve }, style) => ({ name, style, curve }));
    const x = {
      label: "Utilization (% of the run spent sending)",
      domain: [0, 1],
      tickFormat: (share: number) => figure(100 * share),
    };
    return {
      content: distributionChart(curves, "links", x, showShare),
      caption: ["A link is one direction of a cable."],
    };
  });
}

export function busiestLinks(fabric: FabricData): HTMLElement {
  // A fabric that trims never pauses, so one of the two columns is enough.
  const unused = fabric.links.some(({ trims }) => trims > 0) ? "pausedUs" : "trims";
  const keys = KEYS.filter((key) => key !== unused);
  const rows = hottestFirst(fabric, "utilization")
    .slice(0, LISTED)
    .map((link) => [link.name, ...keys.map((key) => METRICS[key].show(link[key]))]);
  const head = ["Link", ...keys.map((key) => METRICS[key].name)];
  return section(
    "Busiest links",
    table(head, rows, (column) => column > 0),
    note("links.csv lists every link."),
  );
}

export function faultyLinks(fabric: FabricData): HTMLElement {
  const keys = ["utilization", "peakQueueBytes", "drops", "trims"] as const;
  const rows = hottestFirst(fabric, "drops")
    .filter(({ fault }) => fault)
    .slice(0, FAULTY_LISTED)
    .map((link) => [link.name, `It ${link.fault}.`, ...keys.map((key) => METRICS[key].show(link[key]))]);
  return section(
    "Faults",
    table(["Link", "What happened", ...keys.map((key) => METRICS[key].name)], rows, (column) => column > 1),
    fabric.faultyLinks > rows.length &&
      note(`Of ${counted(fabric.faultyLinks, "faulty link")}, the ${rows.length} that dropped most.`),
  );
}
