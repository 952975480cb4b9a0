/** Watches a run from between its rounds, and changes nothing in it. */
export interface Observer {
  beforeRound(startPs: number): void;
  /** A round is idle if it held only timeouts. They may come long after all else, and must not stretch a series. */
  afterRound(startPs: number, idle: boolean): void;
}
