import * as Plot from "@observablehq/plot";
import { extent } from "../../base/collections/lists.js";
import { counted, figure } from "../../base/words.js";
import type { ConvergenceData } from "../report-data.js";
import { axisLines, chart, HALF_WIDTH, lineChart, MARGIN_LEFT, tips } from "./chart.js";
import { figureCard } from "./figure.js";
import { lineLegend, lineStyle } from "./legend.js";
import { exactly, showShare, showUs, type TimeAxis, unitOfUs } from "./units.js";

const NAMES = { jain: "Jain's index", utilization: "Utilization" } as const;

export function fairnessFigure({ curves }: ConvergenceData, time: TimeAxis): HTMLElement {
  return figureCard("Fairness and utilization", () => {
    const gap = { x: Number.NaN, y: Number.NaN, tip: "" };
    const lines = (["jain", "utilization"] as const).map((key, style) => ({
      name: NAMES[key],
      style,
      points: curves.flatMap((windows) => [
        ...windows.flatMap((window) => {
          const tip = `${NAMES[key]}\n${figure(window[key])}\n${time.period(window.fromPs, window.toPs)}`;
          return [window.fromPs, window.toPs].map((atPs) => ({ x: time.at(atPs), y: window[key], tip }));
        }),
        gap,
      ]),
    }));
    const y = { label: "Share of the ideal", zero: true, nice: true, tickFormat: exactly };
    return {
      content: lineChart(lines, { x: time.scale, y }),
      caption: [
        "Both compare the flows' acknowledged rates with their max-min fair ones.",
        "Lines break where flows come and go too often to judge.",
      ],
    };
  });
}

export function settlingFigure({ phases, phaseCount, least }: ConvergenceData, time: TimeAxis): HTMLElement {
  return figureCard("Settling after flows join or leave", () => {
    const timesUs = phases.map(({ fromUs, toUs, settlingUs }) => settlingUs ?? toUs - fromUs);
    const unit = unitOfUs(extent(timesUs)[1]);
    const points = phases.map(({ fromUs, flows, joined, left, settlingUs }, index) => {
      const verdict = `${settlingUs === null ? "Not settled within" : "Settled after"} ${showUs(timesUs[index])}`;
      const tip = `${verdict}\n${joined} joined, ${left} left\n${counted(flows, "flow")} under way`;
      return { x: time.at(fromUs * 1e6), y: timesUs[index] / unit.size, tip, style: settlingUs === null ? 1 : 0 };
    });
    const kinds = ["Settled", "Not settled by the next change"].map((name, style) => ({ name, ...lineStyle(style) }));
    const marks = kinds.map(({ colour, symbol }, style) => {
      const own = points.filter((point) => point.style === style);
      return [
        Plot.ruleX(own, { x: "x", y2: "y", stroke: colour }),
        Plot.dot(own, { x: "x", y: "y", symbol, fill: colour, r: 4 }),
      ];
    });
    const y = { label: `Settling time (${unit.name})`, domain: [0, extent(timesUs)[1] / unit.size || 1], nice: true };
    return {
      content: chart(
        {
          x: { grid: true, ticks: 6, ...time.scale },
          y: { grid: true, ticks: 6, tickFormat: exactly, ...y },
          marks: [axisLines(), marks, tips(points)],
        },
        lineLegend(kinds, MARGIN_LEFT, HALF_WIDTH),
      ),
      caption: [
        `Until Jain's index stays at ${exactly(least.jain)} or more, utilization at ${showShare(least.utilization)}, and each flow at ${showShare(least.share)} of its fair rate.`,
        phaseCount > phases.length && `The first ${phases.length} of ${counted(phaseCount, "change")}.`,
      ],
    };
  });
}
