// The arithmetic of a backup: a state's outcomes, from sums.py, with the values that a step read.

import { digitsToTell } from "./digits.js";
import { brief } from "./format.js";

// A longer sum shows only its first few terms.
const MOST_TERMS = 8;
const FIRST_FEW = 4;

/** Each of a state's actions, with its outcomes, the likeliest first. */
export function choicesIn(table, state) {
  const [first, stop] = table.stateStarts.subarray(state - table.first);
  return Array.from({ length: stop - first }, (_, index) => {
    const [action, shared, row] = table.pairs.subarray(3 * (first + index));
    const outcomes = [];
    for (let at = table.rowStarts[row]; at < table.rowStarts[row + 1]; at++) {
      const [probability, target] = [table.probabilities[at], table.targets[at]];
      outcomes.push({
        probability,
        target,
        reward: shared + table.rewards[at],
        done: table.done[at],
      });
    }
    return { action, outcomes: outcomes.sort((one, other) => other.probability - one.probability) };
  });
}

const total = (terms, discount) =>
  terms.reduce(
    (sum, { probability, reward, next }) =>
      sum + probability * (reward + (discount && discount * next)),
    0,
  );

/** An action's Q-value, its likeliest `terms`, and the `rest` of its sum.
 * `isNew` says which states the step read from its own `values`, and not from the `old` ones. */
export function summed({ action, outcomes }, { values, old, isNew, discount }) {
  const all = outcomes.map((outcome) => {
    const fresh = isNew(outcome.target);
    return { ...outcome, fresh, next: outcome.done ? 0 : (fresh ? values : old)[outcome.target] };
  });
  const shown = all.length > MOST_TERMS ? FIRST_FEW : MOST_TERMS;
  const others = all.slice(shown);
  const rest = { count: others.length, sum: total(others, discount) };
  return { action, terms: all.slice(0, shown), rest, worth: total(all, discount) };
}

/** Enough digits for its terms that a calculator, given them, gets the Q-value as it is shown. */
export function termDigits({ terms, rest, worth }, discount, digits) {
  let count = digitsToTell(
    terms.map((term) => term.next),
    digits,
  );
  const rounded = (number) => Number(number.toPrecision(count));
  const byHand = () => {
    const shown = terms.map(({ probability, reward, next }) => ({
      probability: rounded(probability),
      reward: rounded(reward),
      next: rounded(next),
    }));
    return total(shown, discount) + rounded(rest.sum);
  };
  while (count < 15 && brief(byHand(), digits) !== brief(worth, digits)) count++;
  return count;
}
