/** A line as fields. */

const COMMA_OUTSIDE_QUOTED_NUMBER = /,(?![^",]*\d")/;

/**
 * Fields are separated by white space, or by a spreadsheet's semicolons or commas. In a line that also uses white
 * space a comma stays in its field, or the decimal comma of `1000 2,5` would make a third column.
 */
export function splitFields(content: string): string[] {
  if (content === "") return [];
  if (!/[,;"|]/.test(content)) return content.split(/\s+/);
  const byComma = !/[;|]/.test(content);
  let cells = content.split(byComma ? COMMA_OUTSIDE_QUOTED_NUMBER : /[;|]/).map((cell) => cell.trim());
  if (byComma && cells.some((cell) => /\s"?[\d.]|"\s+"/.test(cell))) cells = content.split(/\s+/);
  const fields = cells.map((cell) => cell.replace(/^"(.*)"$/, "$1").trim());
  while (fields.at(-1) === "") fields.pop();
  return fields.length === 1 ? fields[0].split(/\s+/) : fields;
}

const UNIT = /^(?:%|[pnuµμm]?s|(?:[kmgt]i?)?(?:b|bit|bytes?)(?:ps|\/s)?)$/i;

/** Joins a unit to the number before it: `100 Gbps` becomes one field. */
export function joinUnits(fields: readonly string[]): string[] {
  const joined: string[] = [];
  for (const field of fields) {
    const last = joined.length - 1;
    if (last >= 0 && UNIT.test(field) && /\d$/.test(joined[last])) joined[last] += field;
    else joined.push(field);
  }
  return joined;
}

const DATE = /^(?:\d{4}-\d\d-\d\d|\d\d?\/\d\d?\/\d\d)/;

/** In a file of numbers: a line of words, such as `Run 4` or `2024 traffic mix`, rather than a faulty row. */
export function isTitle(fields: readonly string[]): boolean {
  if (fields[0] === "") return false;
  if (!/^[-+.]?\d/.test(fields[0]) || DATE.test(fields[0])) return true;
  return fields.length > 1 && !fields.slice(1).some((field) => /^[-+.]?\d/.test(field)) && /^[a-z]{4}/i.test(fields[1]);
}
