/**
 * Tests run thousands of short simulations, and V8 optimises each anew. Inlining then costs more than it saves, and
 * so do the collector's threads while every core is busy.
 */
export const SHORT_RUN_FLAGS = ["--no-turbo-inlining", "--single-threaded-gc"];
