/** Watches a run from between its windows, and changes nothing in it. */
export interface Observer {
  beforeWindow(startPs: number): void;
  /** A window is idle if it held only timeouts. They may come long after all else, and must not stretch a series. */
  afterWindow(startPs: number, idle: boolean): void;
}
