import { existsSync, readdirSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { sweepPage } from "../report/pages/sweep-page.js";
import type { SweepRecord } from "../report/sweep-record.js";
import { type Files, OutputFolder, writeFilesWhole } from "../runtime/output-folder.js";
import { pageScript } from "../runtime/page-script.js";
import { InputError } from "../settings/errors.js";
import type { Plan } from "./plan.js";
import { refuseLaterRun } from "./run-folder.js";
import { sweepCsv, sweepStatsCsv } from "./sweep-tables.js";

export const RUNS = "runs";
const PAGE = "report.html";
const TABLES = { "stats.csv": sweepStatsCsv, "sweep.csv": sweepCsv };

/** Where a sweep's tables, page and runs go. */
export class SweepFolder {
  /** Fails now, before any work is done, if the results cannot be written or would replace something else. */
  constructor(
    readonly path: string,
    { runs, inputs }: Plan,
    private readonly report: boolean,
  ) {
    if (["summary.json", "flows.csv", "links.csv"].every((name) => existsSync(join(path, name)))) {
      throw new InputError("This folder holds the results of a single run. Choose another with --out.", { file: path });
    }
    new OutputFolder(path, [...Object.keys(TABLES), PAGE], inputs);
    new OutputFolder(join(path, RUNS), [], []);
    const runsPath = realpathSync(join(path, RUNS));
    for (const name of readdirSync(runsPath)) refuseLaterRun(this.runPath(name));
    const folders = new Set(runs.map(({ name }) => join(runsPath, name)));
    const file = inputs.find((input) => folders.has(dirname(realpathSync(input))));
    if (file) throw new InputError("A run would replace this input. Choose another folder with --out.", { file });
  }

  runPath(name: string): string {
    return join(this.path, RUNS, name);
  }

  /** For when the runs change, so that a sweep that is killed leaves no earlier tables to be taken for its own. */
  removeTables(): void {
    this.removePage();
    for (const name of Object.keys(TABLES)) rmSync(join(this.path, name), { force: true });
  }

  write(sweep: SweepRecord): void {
    const files: Files = Object.fromEntries(Object.entries(TABLES).map(([name, lines]) => [name, lines(sweep)]));
    if (this.report) files[PAGE] = [sweepPage(sweep, { script: pageScript() })];
    writeFilesWhole(this.path, files);
    if (!this.report) this.removePage();
  }

  /** A file of that name may also be the user's. */
  private removePage(): void {
    const file = join(this.path, PAGE);
    if (existsSync(file) && readFileSync(file).includes('"page":"sweep"')) rmSync(file);
  }

  /** Removes the scratch folders of writers that were stopped. */
  tidy(): void {
    for (const folder of [this.path, join(this.path, RUNS)].filter((one) => existsSync(one))) {
      for (const entry of readdirSync(folder, { withFileTypes: true })) {
        const isScratch = entry.isDirectory() && /^\.writing-[A-Za-z\d]{6}$/.test(entry.name);
        if (isScratch) rmSync(join(folder, entry.name), { recursive: true, force: true });
      }
    }
  }
}
