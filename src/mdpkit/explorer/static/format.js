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

export const signed = (number, digits) => (number > 0 ? "+" : "") + brief(number, digits);
export const bracketed = (number, digits) =>
  number < 0 ? `(${brief(number, digits)})` : brief(number, digits);

/** A number that somebody stated, with all its digits. */
export const exact = (number) => brief(number, 15);

/** The same with a sign, for a cell. One that is too long for that says that it is rounded. */
export function signedExactly(number) {
  const text = signed(number, 15);
  return text.length <= 10 ? text : `≈${signed(number, 4)}`;
}

export function fixed(number, decimals) {
  const text = number.toFixed(decimals);
  return typeset(Number(text) === 0 ? "0" : text);
}

export const counted = (count, noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const capitalised = (text) => text[0].toUpperCase() + text.slice(1);
