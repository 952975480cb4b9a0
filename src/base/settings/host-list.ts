/** Slurm's way to write many names: `node[01-16]`, `rack[1-2]n[1,3]`, `login1,gpu[0-3]`. */
import { quote } from "./errors.js";
import { LIMITS } from "./limits.js";
import { formatCount } from "./units.js";

type Refuse = (problem: string) => Error;

const MAX_BRACKETS = 8;
const TOO_MANY = `stands for more names than the limit of ${formatCount(LIMITS.hosts)}.`;

/** The names in the order written. Commas or spaces separate them. */
export function expandHostList(list: string, refuse: Refuse): string[] {
  const fail: Refuse = (problem) => refuse(`${quote(list)} ${problem}`);
  if (/[[\]]/.test(list.replace(/\[[^[\]]*\]/g, ""))) throw fail("has a bracket without a partner.");
  const names: string[] = [];
  for (const [pattern] of list.matchAll(/(?:\[[^\]]*\]|[^\s,[]+)+/g)) {
    if (pattern.split("[").length > MAX_BRACKETS + 1) throw fail(`has more than ${MAX_BRACKETS} ranges in one name.`);
    let heads = [""];
    for (const [piece] of pattern.matchAll(/\[[^\]]*\]|[^[]+/g)) {
      const tails = piece[0] === "[" ? expandRanges(piece.slice(1, -1), fail) : [piece];
      if (names.length + heads.length * tails.length > LIMITS.hosts) throw fail(TOO_MANY);
      if (heads[0].length + tails[0].length > LIMITS.nameCharacters) {
        throw fail(`has a name longer than the limit of ${LIMITS.nameCharacters} characters.`);
      }
      heads = heads.flatMap((head) => tails.map((tail) => head + tail));
    }
    for (const name of heads) names.push(name);
  }
  return names;
}

/** A range's lower bound sets the padding: `008-010` is 008, 009, 010. */
function expandRanges(ranges: string, fail: Refuse): string[] {
  const numbers: string[] = [];
  for (const range of ranges.split(",")) {
    const [, low, high = low] = /^(\d{1,15})(?:\s*-\s*(\d{1,15}))?$/.exec(range.trim()) ?? [];
    if (low === undefined) throw fail(`has ${quote(range)} in brackets. Expected numbers and ranges, as in [1-4,7].`);
    const [first, last] = [Number(low), Number(high)];
    if (last < first) throw fail(`has the range ${range}, which runs backwards.`);
    if (numbers.length + last - first >= LIMITS.hosts) throw fail(TOO_MANY);
    for (let number = first; number <= last; number++) numbers.push(String(number).padStart(low.length, "0"));
  }
  return numbers;
}
