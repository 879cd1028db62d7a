// Write out a learner's updates in the episode on show, one at a time.

import { digitsToTell } from "./digits.js";
import { fill, hint, html, laneBadge } from "./dom.js";
import { bracketed, brief } from "./format.js";
import { resultRow } from "./workings.js";
import { actionCount, labelOf } from "./world.js";

// As in the library's `Update`.
const FIELDS = ["state", "action", "reward", "next", "old", "target", "alpha", "new"];
// What each learner looks ahead to. Monte Carlo waits for the return instead.
const AHEAD = {
  "q-learning": "best Q there",
  "dyna-q": "best Q there",
  sarsa: "Q of its next action",
  "expected-sarsa": "mean Q there, with ε",
};

function updatesOf({ updates }) {
  return Array.from({ length: updates.length / FIELDS.length }, (_, at) =>
    Object.fromEntries(FIELDS.map((name, part) => [name, updates[at * FIELDS.length + part]])),
  );
}

const line = (text, name, number) =>
  html("li", {}, html("span", {}, text), name && html("b", { "data-figure": name }, number));

function writtenOut(world, { method, discount }, policy, update) {
  const { state, action, reward, next, old, target, alpha } = update;
  const digits = digitsToTell([old, update.new]);
  // Two more for the parts, so that they add up to the result.
  const part = (number) => bracketed(number, digits + 2);
  const q = `Q(${labelOf(world, state)}, ${world.actions[action]})`;
  const ahead = discount && (target - reward) / discount;
  const aim = AHEAD[method]
    ? [
        line(`target = reward + γ × ${policy[next] < 0 ? "the end's value" : AHEAD[method]}`),
        line(
          `= ${part(reward)} + ${brief(discount, 15)} × ${part(ahead)}`,
          "target",
          brief(target, digits),
        ),
      ]
    : line("target = the discounted return that followed", "target", brief(target, digits));
  const sum = `= ${part(old)} + ${brief(alpha, 8)} × (${part(target)} − ${part(old)})`;
  return [
    html(
      "p",
      {},
      `From ${labelOf(world, state)} it chose ${world.actions[action]}, was paid ${brief(reward, 6)}, and came to ${labelOf(world, next)}.`,
    ),
    html("ul", {}, aim),
    html(
      "ul",
      {},
      line(`${q} ← Q + α × (target − Q)`),
      line(sum, "updated", brief(update.new, digits)),
    ),
    method === "dyna-q" && hint("After each such update, it replays ten remembered steps."),
  ];
}

function learned(world, { q }, state) {
  const own = [...q.subarray(state * actionCount(world)).subarray(0, actionCount(world))];
  const digits = digitsToTell(own);
  const row = (worth, action) =>
    Number.isFinite(worth) && resultRow(`Q(${world.actions[action]})`, "q", brief(worth, digits));
  return [html("h3", {}, `${labelOf(world, state)} at the end of the episode`), own.map(row)];
}

export class Updates {
  #shown = {};
  #element = html("div", { class: "updates" });

  /** The episode's last update, or the last in `state`, with a slider to go back through them. */
  show(world, { picture, solve, board, index }, state) {
    // While the recording goes on, the slider must stay where the user has put it.
    if (this.#shown.picture === picture && this.#shown.state === state) return this.#element;
    if (this.#shown.board) this.#mark(this.#shown.board, null);
    this.#shown = { picture, state, board };
    const updates = updatesOf(picture.episode).filter((it) => [null, it.state].includes(state));
    const [count, working] = [html("span"), html("div", { class: "updates" })];
    const choose = (at) => {
      const place = state === null ? "" : " here";
      fill(count, laneBadge(index), `Update ${at} of ${updates.length}${place}`);
      fill(working, writtenOut(world, solve, picture.policy, updates[at - 1]));
      this.#mark(board, updates[at - 1].state);
    };
    const range = { type: "range", min: 1, max: updates.length, value: updates.length };
    const oninput = ({ target }) => choose(target.valueAsNumber);
    const slider = html("input", {
      ...range,
      "aria-label": "Update",
      hidden: updates.length < 2,
      oninput,
    });
    if (updates.length) choose(updates.length);
    const none = picture.number
      ? "This episode made no update here."
      : "Every Q-value starts at 0.";
    fill(
      this.#element,
      updates.length ? [html("p", { class: "stepper" }, count, slider), working] : hint(none),
      state === null
        ? hint("Click a cell for its own updates.")
        : picture.policy[state] >= 0 && learned(world, picture.episode, state),
    );
    return this.#element;
  }

  #mark(board, state) {
    board.updated = state;
    board.redraw();
  }
}
