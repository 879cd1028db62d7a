// One state's Bellman backup, written out: the library's outcomes, with the values on the board.

import { fill, html, panel } from "./dom.js";
import { brief } from "./format.js";
import { EXIT, WALL, isGrid, labelOf } from "./world.js";

const MOST_TERMS = 8;
const TIE = 1e-12;

const hint = (text) => html("p", { class: "hint" }, text);
const bracketed = (number) => (number < 0 ? `(${brief(number)})` : brief(number));

function writtenOut(action, outcomes, values, discount) {
  const terms = outcomes.map(([probability, target, reward, done]) => {
    const next = done ? 0 : values[target];
    return { probability, target, reward, next, done };
  });
  const share = ({ probability, reward, next }) =>
    probability ? probability * (reward + discount * next) : 0;
  terms.sort((one, other) => other.probability - one.probability);
  return { action, terms, worth: terms.reduce((total, term) => total + share(term), 0) };
}

function termRows(world, terms, discount) {
  const rows = terms.slice(0, MOST_TERMS).map((term, index) => {
    const { probability, target, reward, next, done } = term;
    const earned = `${brief(reward)} + ${brief(discount, 8)} × ${bracketed(next)}`;
    const sum = `${brief(probability)} × (${earned})`;
    return html(
      "li",
      {},
      html("span", {}, index ? `+ ${sum}` : `= ${sum}`),
      html("span", { class: "target" }, done ? "ends" : labelOf(world, target)),
    );
  });
  const more = terms.length - rows.length;
  return html("ul", {}, rows, more > 0 && html("li", {}, `+ ${more} less likely outcomes`));
}

function withoutActions(world, state, value) {
  if (world.kinds?.[state] === WALL) return "A wall. A move into it stays where it was.";
  if (world.kinds?.[state] === EXIT && world.settings.reward_on === "enter") {
    const reward = brief(world.rewards[state]);
    return `An exit. The move into it pays ${reward}, and nothing follows, so its own value is 0.`;
  }
  return `The episode ends here, so the value is fixed at ${brief(value, 6)}.`;
}

export class Backup {
  #body = html("div", { class: "backup" });
  #subject = html("p", { role: "status" });
  #toggled = new Map();

  constructor() {
    this.element = panel("Bellman backup", this.#subject, this.#body);
  }

  #explain(text) {
    fill(this.#body, hint(text));
  }

  clear(invitation) {
    fill(this.#subject);
    this.#explain(invitation);
  }

  /** `choices` is null if the model's outcomes are not at hand. */
  show(world, state, choices, { picture, solve }, laneIndex) {
    const value = picture.values[state];
    this.#subject.className = `subject lane-${laneIndex}`;
    fill(
      this.#subject,
      html("span", {}, `${isGrid(world) ? "Cell" : "State"} ${labelOf(world, state)}`),
      html("span", {}, "V = ", html("b", { "data-figure": "value" }, brief(value, 6))),
    );
    if (!choices) return this.#explain("This model is too large to store its backups in a page.");
    if (!choices.length) return this.#explain(withoutActions(world, state, value));

    const sums = choices.map((choice) => writtenOut(...choice, picture.values, solve.discount));
    const extreme = world.settings.minimize ? "min" : "max";
    const best = Math[extreme](...sums.map((sum) => sum.worth));
    const isBest = ({ worth }) => worth === best || Math.abs(worth - best) <= TIE * Math.abs(best);
    const followed = picture.phase === "evaluation" ? picture.policy[state] : null;
    const rows = sums.map((sum) => {
      const tags = [isBest(sum) && "best", sum.action === followed && "policy"];
      const open = this.#toggled.get(sum.action) ?? sum === sums.find(isBest);
      return this.#row(world, sum, solve.discount, tags, open);
    });
    fill(
      this.#body,
      hint("Q = Σ chance × (reward + γ × next V), with the values on show."),
      rows,
      html(
        "p",
        { class: "result" },
        html("span", {}, `A backup sets V to ${extreme} Q`),
        html("b", { "data-figure": "backup" }, brief(best, 6)),
      ),
    );
  }

  #row(world, { action, terms, worth }, discount, tags, open) {
    const summary = html(
      "summary",
      { onclick: () => this.#toggled.set(action, !row.open) },
      html("span", { class: "action" }, `Q(${world.actions[action]})`),
      tags.map((tag) => tag && html("span", { class: `tag ${tag}` }, tag)),
      html("b", { "data-figure": "q" }, brief(worth, 6)),
    );
    const row = html("details", { open }, summary, termRows(world, terms, discount));
    return row;
  }
}
