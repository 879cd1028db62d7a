// Choose the digits that tell numbers apart.

import { brief, fixed, signed } from "./format.js";

// Numbers that agree to this share of their size differ only by rounding.
const TIE = 1e-12;
const MOST_DIGITS = 13;
// The share of unequal neighbours that a board's numbers should tell apart.
const ENOUGH_TOLD = 0.75;

export const areTied = (one, other) =>
  one === other || Math.abs(one - other) <= TIE * Math.min(Math.abs(one), Math.abs(other));

/** The fewest significant digits with which unequal numbers look unequal. */
export function digitsToTell(numbers, fewest = 6) {
  const sorted = numbers.filter(Number.isFinite).sort((one, other) => one - other);
  const tells = (digits) =>
    sorted
      .slice(1)
      .every(
        (it, at) => areTied(it, sorted[at]) || brief(it, digits) !== brief(sorted[at], digits),
      );
  let digits = fewest;
  while (digits < MOST_DIGITS && !tells(digits)) digits++;
  return digits;
}

/** Ways to write these numbers, the plainest first. The last ones leave out a common `base`. */
function* styles(numbers, largest, digits) {
  if (largest >= 1e-3 && largest < 1e7) {
    const fewest = Math.min(Math.max(0, digits - Math.ceil(Math.log10(largest * 1.0001))), digits);
    for (let more = 0; more < 6; more++) yield { text: (it) => fixed(it, fewest + more) };
  }
  for (const count of [2, 3, 4]) yield { text: (it) => brief(it, count) };
  const [low, high] = [Math.min(...numbers), Math.max(...numbers)];
  const unit = 10 ** Math.ceil(Math.log10(high - low));
  const base = Number((Math.round((low + high) / 2 / unit) * unit).toPrecision(15));
  if (!base) return;
  for (const count of [2, 3, 4]) yield { base, text: (it) => signed(it - base, count) };
}

/** How to write the numbers of a board, so that most `pairs` of neighbours that differ look so.
 * It gives `text`, the `length` of the longest, and any `base` that they leave out. */
export function numbering(numbers, pairs, { largest, digits, room }) {
  const finite = numbers.filter(Number.isFinite);
  const unequal = pairs.filter((pair) => pair.every(Number.isFinite) && !areTied(...pair));
  let best = { text: (it) => brief(it, 2), length: room, told: -1 };
  for (const style of styles(finite, largest, digits)) {
    const length = Math.max(1, ...finite.map((number) => style.text(number).length));
    if (length > room) continue;
    const told = unequal.filter(([one, other]) => style.text(one) !== style.text(other)).length;
    if (told > best.told) best = { ...style, length, told };
    if (told >= ENOUGH_TOLD * unequal.length) break;
  }
  return best;
}
