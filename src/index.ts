/** The library. Whatever is exported here must keep working in every later release. */
export * from "./balancing/api.js";
export * from "./congestion/api.js";
export type {
  Comparison,
  Culprit,
  Figures,
  Interference,
  InterferenceLink,
  JobInterference,
  Remedy,
  RemedyEffect,
} from "./report/interference/records.js";
export type { IdRecord, PlanSummary, RouteRecord, ScheduleRecord } from "./report/plan/records.js";
export type {
  CollectiveSummary,
  Convergence,
  CriticalPath,
  ExchangeSummary,
  FairnessRecord,
  Finding,
  FlowRecord,
  JobAggregation,
  JobSummary,
  LinkRecord,
  MemoryRecord,
  MemorySummary,
  OperationRecord,
  Reordering,
  SettlingRecord,
  Spread,
  StatsRecord,
  StepSummary,
  Summary,
} from "./report/records.js";
export type { ExchangeRequest } from "./runtime/exchange-request.js";
export {
  type CheckedScenario,
  type CheckOptions,
  checkScenario,
  loadScenario,
  type Plan,
  plan,
  type Run,
  type SimulateOptions,
  simulate,
} from "./runtime/library.js";
export { InputError } from "./settings/errors.js";
export { type InterferenceOptions, type InterferenceStudy, interference } from "./studies/interference/library.js";
