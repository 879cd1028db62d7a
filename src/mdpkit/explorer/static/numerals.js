// Read a number as it was typed, or say why not.

const DECIMAL = /^[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?$/i;
const THOUSANDS = /^[+-]?[1-9]\d{0,2},\d{3}$/;

const decimal = (text) => (DECIMAL.test(text) ? Number(text.replace(",", ".")) : NaN);

/** Gives `value`, or else `fault`. It takes either decimal mark, any minus sign, and fractions. */
export function readNumber(typed, { min = -Infinity, max = Infinity, whole = false }) {
  const parts = typed
    .normalize("NFKC")
    .replace(/[−–—‐]/g, "-")
    .split(/[/⁄]/)
    .map((part) => part.trim());
  const doubt = parts.find((part) => THOUSANDS.test(part));
  if (doubt) {
    const readings = `${doubt.replace(",", "")} or ${doubt.replace(",", ".")}`;
    return { fault: `${doubt} could mean ${readings}. Type one of those.` };
  }
  const [above, below = 1] = parts.map(decimal);
  const value = above / below + 0;
  if (parts.length > 2 || !Number.isFinite(value)) {
    return { fault: `"${typed}" is not a number. Type one such as -0.04, 1e-3 or 1/3.` };
  }
  if (whole && !Number.isInteger(value)) return { fault: `${typed} is not a whole number.` };
  if (value < min) return { fault: `${typed} is too small. The least is ${min}.` };
  if (value > max) return { fault: `${typed} is too large. The most is ${max}.` };
  return { value };
}
