import { tally } from "../../base/collections/maps.js";
import { formatCount } from "../../base/settings/units.js";
import { edgeOf } from "../../workloads/even-split.js";
import type { Place } from "../text/place.js";
import { CLOSING_ROW, OPENING_ROW } from "./dialect.js";
import { type AicbFile, PHASES, type Row } from "./file.js";

/** Each stage has its own operations in memory. */
const MAX_PIPELINE_ROWS = 2_000_000;

/** The rows `from` up to `to`; of each, the `share`-th of `shares` equal parts. */
export interface Piece {
  readonly from: number;
  readonly to: number;
  readonly share: number;
  readonly shares: number;
}

export const whole = (from: number, to: number): Piece => ({ from, to, share: 0, shares: 1 });

export interface Layout {
  /** The rows above and below the micro-batches, which run once a step. */
  readonly opening: Piece;
  readonly closing: Piece;
  /** By micro-batch and chunk. */
  readonly pieces: readonly (readonly Piece[])[];
}

/** `recomputedRows` are those that checkpoints run again. */
export function layoutOf(file: AicbFile, recomputedRows: number, header: Place): Layout {
  const { rows, pp } = file;
  const [microBatches, chunks] = [file.microBatches || 1, file.chunks || 1];
  let [from, to] = [0, rows.length];
  while (from < to && OPENING_ROW.test(rows[from].name)) from++;
  while (from < to && CLOSING_ROW.test(rows[to - 1].name)) to--;
  const body = from < to ? whole(from, to) : whole(0, rows.length);
  const batches = repeatsIn(rows, body, microBatches) ?? sharesOf(body, microBatches);

  let rowsRun = 0;
  const pieces = batches.map((batch) => {
    const own = chunksOf(rows, batch, chunks);
    for (const piece of own) rowsRun += piece.to - piece.from;
    if (pp * (rowsRun + rows.length - (to - from) + recomputedRows * own[0].shares) > MAX_PIPELINE_ROWS) {
      const limit = `more than the limit of ${formatCount(MAX_PIPELINE_ROWS)} rows`;
      throw header.error(`With this pp, vpp and ga, the stages together run ${limit}.`);
    }
    return own;
  });
  return { opening: whole(0, batches[0].from), closing: whole(batches[microBatches - 1].to, rows.length), pieces };
}

/** A chunk is a layer. Where layers differ, each gets as many rows as the next. */
function chunksOf(rows: readonly Row[], batch: Piece, count: number): Piece[] {
  const { from, to } = batch;
  // A backward pass ends with the first chunk, which so has the last share.
  if (to - from < count) return sharesOf(batch, count).reverse();
  const layers = repeatsIn(rows, batch, count);
  // The embedding joins the first layer, and the output the last.
  const edge = (at: number) => (layers && at > 0 && at < count ? layers[at].from : from + edgeOf(to - from, count, at));
  return Array.from({ length: count }, (_, at) => ({ ...batch, from: edge(at), to: edge(at + 1) }));
}

function sharesOf(piece: Piece, count: number): Piece[] {
  return Array.from({ length: count }, (_, at) => ({
    ...piece,
    share: piece.share * count + at,
    shares: piece.shares * count,
  }));
}

const nameOf = (row: Row): string => row.name;
const contentOf = (row: Row): string => JSON.stringify(PHASES.map((phase) => row[phase]));

/** The `count` runs of rows in `piece` that follow each other and are alike, in names or else in content. */
function repeatsIn(rows: readonly Row[], piece: Piece, count: number): Piece[] | undefined {
  if (count === 1) return [piece];
  for (const keyOf of [nameOf, contentOf]) {
    const keys = rows.slice(piece.from, piece.to).map(keyOf);
    const times = tally(keys);
    const mayRepeat = (key: string) => (times.get(key) as number) % count === 0;
    const first = keys.findIndex(mayRepeat);
    const run = keys.slice(first, keys.findLastIndex(mayRepeat) + 1);
    const length = run.length / count;
    if (first < 0 || !Number.isInteger(length) || run.some((key, at) => key !== run[at % length])) continue;
    const edge = (at: number) => piece.from + first + at * length;
    return Array.from({ length: count }, (_, at) => ({ ...piece, from: edge(at), to: edge(at + 1) }));
  }
  return undefined;
}
