import { quote } from "../../base/settings/errors.js";

const POINT_FOR_DECIMALS = /^[1-9]\d{0,2}(?:(?:,\d{3}){2,}(?:\.\d+)?|,\d{3}\.\d+)$/;
const COMMA_FOR_DECIMALS = /^(?:[1-9]\d{0,2}(?:(?:\.\d{3}){2,}(?:,\d+)?|\.\d{3},\d+)|\d+,\d+)$/;
const OTHER_GROUPS = /^[1-9]\d{0,2}(?:[\s'’]\d{3})+(?:[.,]\d+)?$/;
const EITHER_WAY = /^[1-9]\d{0,2}[.,]\d{3}$/;
const PLAINLY_DECIMAL = /^(?![1-9]\d{0,2}\.\d{3}(?!\d))\d+\.\d+(?![\d.,'’]|\s\d)/;
const MARK = /[.,\s'’]/;

/** Rewrites the numbers of one file from a spreadsheet's spelling (`1,000,000`, `0,5`) to the plain one. */
export class Numerals {
  private sawDecimalComma = false;
  private sawDecimalPoint = false;
  private doubtfulPoint?: { text: string; line: number };

  constructor(private readonly place: { readonly line: number; error(reason: string, line: number): Error }) {}

  /** A unit after the number is kept. What is not a number is returned as it is. */
  plain(text: string): string {
    if (!MARK.test(text)) return text;
    if (PLAINLY_DECIMAL.test(text)) {
      this.sawDecimalPoint = true;
      return text;
    }
    const digits = /^\d(?:[\d.,\s'’]{0,100}\d)?/.exec(text)?.[0];
    if (digits === undefined) return text;
    const plain = this.respell(digits);
    if (this.sawDecimalComma) this.refuseDoubtfulPoint();
    return plain + text.slice(digits.length);
  }

  /** For a number that cannot reach 1,000, in which any mark is the decimal one. */
  plainFraction(text: string): string {
    this.sawDecimalPoint ||= /^\d+\.\d/.test(text);
    if (!/^\d+,\d/.test(text)) return text;
    this.sawDecimalComma = true;
    this.refuseDoubtfulPoint();
    return text.replace(",", ".");
  }

  /** For the end of a table with semicolons, which go with decimal commas unless another number shows otherwise. */
  requireClearPoints(): void {
    if (!this.sawDecimalPoint) this.refuseDoubtfulPoint();
  }

  /** `1.500` is a decimal, unless there is a sign that the file writes its decimals with a comma. */
  private refuseDoubtfulPoint(): void {
    if (this.doubtfulPoint) throw this.ambiguous(this.doubtfulPoint.text, this.doubtfulPoint.line);
  }

  private respell(digits: string): string {
    if (EITHER_WAY.test(digits)) {
      if (digits.includes(",")) throw this.ambiguous(digits, this.place.line);
      this.doubtfulPoint ??= { text: digits, line: this.place.line };
      return digits;
    }
    if (POINT_FOR_DECIMALS.test(digits)) return digits.replaceAll(",", "");
    if (!COMMA_FOR_DECIMALS.test(digits) && !OTHER_GROUPS.test(digits)) return digits;
    if (OTHER_GROUPS.test(digits) && !digits.includes(",")) return digits.replace(/[^\d.]/g, "");
    this.sawDecimalComma = true;
    return digits.replace(/[^\d,]/g, "").replace(",", ".");
  }

  private ambiguous(digits: string, line: number): Error {
    const readings = `${digits.replace(/[.,]/, "")} or ${Number(digits.replace(",", "."))}`;
    const fix = "Write numbers with a decimal point and no thousands separator.";
    return this.place.error(`${quote(digits)} could mean ${readings}. ${fix}`, line);
  }
}
