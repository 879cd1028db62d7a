// Numbers as text.

const typeset = (text) => text.replace("Infinity", "∞").replaceAll("-", "−");

/** At most so many significant digits, with no trailing zeros. */
export function brief(number, digits = 4) {
  if (Number.isNaN(number)) return "–";
  const rounded = Number(number.toPrecision(digits));
  const size = Math.abs(rounded);
  const extreme = size >= 1e7 || (size > 0 && size < 1e-3);
  return typeset(extreme ? rounded.toExponential().replace("e+", "e") : String(rounded));
}

/** A bound, rounded up so that it stays true. */
export function atMost(bound) {
  if (!(bound > 0 && bound < Infinity)) return brief(bound);
  const unit = 10 ** (Math.floor(Math.log10(bound)) - 2);
  return brief(Math.ceil(bound / unit) * unit, 3);
}

export const signed = (number) => (number > 0 ? "+" : "") + brief(number, 3);

/** A value short enough for a cell. Values near `largest` in size get `digits` digits. */
export function cellNumber(number, largest, digits) {
  if (!Number.isFinite(number) || largest >= 1e5 || largest < 1e-3) return brief(number, 2);
  const decimals = Math.max(0, digits - Math.ceil(Math.log10(largest * 1.0001)));
  const text = number.toFixed(Math.min(decimals, digits));
  return typeset(Number(text) === 0 ? "0" : text);
}

export const counted = (count, noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const capitalised = (text) => text[0].toUpperCase() + text.slice(1);
