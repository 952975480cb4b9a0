/**
 * Every event is a record of 32-bit words in an `Arena`. The engine owns the first two; the rest are the model's.
 * Records are copied as doubles, so an odd-numbered word must stay in [0, 2^30), or the pair might read as NaN.
 */
export const enum Record {
  /** `offset << 11 | kind << 7 | length in doubles`, where `offset` is picoseconds into the record's round. */
  Head = 0,
  /** The port or host that the event is for. */
  Target = 1,
  Words = 2,
  MaxWords = 254,
}

export const enum Head {
  LengthMask = 127,
  KindShift = 7,
  KindMask = 15,
  OffsetShift = 11,
}

/** An offset has 20 bits. */
export const MAX_LOOKAHEAD_PS = 1_000_000;
