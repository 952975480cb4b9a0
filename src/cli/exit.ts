/** The exit statuses of every command. */
export const enum Exit {
  Finished = 0,
  Fault = 1,
  BadInput = 2,
  Unfinished = 3,
  Interrupted = 130,
}
