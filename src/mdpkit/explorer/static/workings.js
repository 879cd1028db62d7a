// Write out how one step of a solve treated one state.

import { areTied, digitsToTell } from "./digits.js";
import { hint, html } from "./dom.js";
import { bracketed, brief, counted } from "./format.js";
import { summed, termDigits } from "./sums.js";
import { labelOf } from "./world.js";

// A sum must give a step's value to this share of its terms, or it is not what made that value.
const AGREEMENT = 1e-7;
const READINGS = {
  old: "V is from the sweep before",
  "in place": "V is from the sweep before, unless it is marked new",
  new: "V is on the board",
};
const REDUCTION =
  "At discount 1, cells that cannot end are set aside, and those joined by loops that pay " +
  "nothing share one value.";
const RESOLUTION =
  "Far from the reward, actions differ by less than the tolerance. This step refines the values " +
  "there, so that the policy heads for the reward.";

export const resultRow = (words, name, text) =>
  html("p", { class: "result" }, html("span", {}, words), html("b", { "data-figure": name }, text));

function termRows(world, sum, discount, digits, marksNew) {
  const count = termDigits(sum, discount, digits);
  const row = (text, note) =>
    html("li", {}, html("span", {}, text), html("span", { class: "target" }, note));
  const rows = sum.terms.map(({ probability, target, reward, next, done, fresh }, index) => {
    const earned = `${brief(reward, count)} + ${brief(discount, 15)} × ${bracketed(next, count)}`;
    const place = done ? "ends" : labelOf(world, target) + (marksNew && fresh ? " new" : "");
    return row(`${index ? "+" : "="} ${brief(probability, count)} × (${earned})`, place);
  });
  const { rest } = sum;
  return html(
    "ul",
    {},
    rows,
    rest.count > 0 && row(`+ ${bracketed(rest.sum, count)}`, counted(rest.count, "other")),
  );
}

function qRow(world, sum, tags, open, terms, digits) {
  const summary = html(
    "summary",
    {},
    html("span", { class: "action" }, `Q(${world.actions[sum.action]})`),
    tags.map((tag) => tag && html("span", { class: `tag ${tag}` }, tag)),
    html("b", { "data-figure": "q" }, brief(sum.worth, digits)),
  );
  return html("details", { open, "data-name": sum.action }, summary, terms);
}

function withoutSums({ phase, values }, old, state) {
  if (phase === "start") return hint("Every value starts at 0, except where the episode ends.");
  if (phase === "resolution") return hint(RESOLUTION);
  if (phase === "reduction") return hint(REDUCTION);
  if (phase !== "extrapolation" || !old) return hint("This step is not made of backups.");
  const digits = digitsToTell([old[state], values[state]], 8);
  const sum = `V = ${brief(old[state], digits)} + ${bracketed(values[state] - old[state], digits)}`;
  return [
    hint("Every value was changing alike, so all the changes still to come are added at once."),
    resultRow(sum, "backup", brief(values[state], digits)),
  ];
}

/** The `parts` that explain a step, and the `digits` that tell apart any Q-values in them.
 * `old` has the values that it read. A `further` step is one that the method does not take. */
export function workings({ world, state, choices, discount }, picture, old) {
  const { rule, phase, values, policy } = picture;
  if (!rule) return { parts: withoutSums(picture, old, state) };
  const unexplained = { parts: hint(`No one sum gives this value. ${REDUCTION}`) };
  if (rule !== "new" && !old) return unexplained;
  const isNew = (target) => rule === "new" || (rule === "in place" && target < state);
  const following = phase === "evaluation";
  const sums = choices
    .filter(({ action }) => !following || action === policy[state])
    .map((choice) => summed(choice, { values, old, isNew, discount }));
  const extreme = world.settings.minimize ? "min" : "max";
  const best = Math[extreme](...sums.map((sum) => sum.worth));
  const size = Math.max(
    ...sums.flatMap(({ terms }) => terms.map((it) => Math.abs(it.next) + Math.abs(it.reward))),
  );
  const agrees = best === values[state] || Math.abs(best - values[state]) <= AGREEMENT * size;
  if (!agrees && phase !== "improvement" && phase !== "further") return unexplained;

  const digits = digitsToTell(sums.map((sum) => sum.worth));
  const leader = sums.find((sum) => areTied(sum.worth, best));
  const rows = sums.map((sum) => {
    const taken = sum.action === policy[state] && (following || phase === "improvement");
    const tags = [!following && areTied(sum.worth, best) && "best", taken && "policy"];
    const terms = termRows(world, sum, discount, digits, rule === "in place");
    return qRow(world, sum, tags, sum === leader, terms, digits);
  });
  const action = world.actions[policy[state]];
  const results = {
    evaluation: resultRow(`V = Q(${action}), by the policy`, "backup", brief(best, digits)),
    improvement: resultRow("V stays as it is. The policy takes", "action", action),
  };
  const result = results[phase] ?? resultRow(`V = ${extreme} Q`, "backup", brief(best, digits));
  const solved =
    following && rule === "new" ? "all the values are solved for at once" : READINGS[rule];
  return { parts: [hint(`Q = Σ p × (reward + γ × V), where ${solved}.`), rows, result], digits };
}
