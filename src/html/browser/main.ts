import type { ReportData } from "../report-data.js";
import type { SweepData } from "../sweep-data.js";
import { element } from "./dom.js";
import { reportSections } from "./report.js";
import style from "./style.css";
import { sweepSections } from "./sweep.js";

const data: ReportData | SweepData = JSON.parse(document.getElementById("data")?.textContent ?? "");
document.title = `${data.title} · fabricsim ${data.page}`;
document.head.append(element("style", "", style));

function draw(): void {
  const sections = data.page === "report" ? reportSections(data) : sweepSections(data);
  document.querySelector("main")?.remove();
  document.body.append(element("main", "", element("h1", "", data.title), ...sections));
}

draw();
addEventListener("hashchange", draw);
