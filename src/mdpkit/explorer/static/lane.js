// One solve on the stage: its name, its step, its board and its numbers.

import { Board } from "./board.js";
import { digitsToTell } from "./digits.js";
import { fill, html, laneBadge } from "./dom.js";
import { atMost, brief, exact } from "./format.js";
import { Profile } from "./profile.js";
import { numbersName, stepStory } from "./steps.js";
import { hasMap } from "./world.js";

function figure(name, label, text, title) {
  return html("div", { title }, html("dt", {}, label), html("dd", { "data-figure": name }, text));
}

function figures(world, solve, picture) {
  const [start, best] = [picture, solve?.optimum].map((each) => each?.startValue ?? NaN);
  const differs = Math.abs(start - best) > 2 * solve?.optimum?.bound;
  const digits = digitsToTell(differs ? [start, best] : []);
  const delta = picture && !picture.standIn ? picture.delta : NaN;
  const name = world.settings.minimize ? "Start cost" : "Start value";
  const proof = `The best value at the start, proven to within ${atMost(solve?.optimum?.bound ?? NaN)}`;
  const shortfall = "How much less than the optimum this policy earns from the start, exactly";
  const loss = figure("loss", "Exact loss", brief(picture?.loss ?? NaN), shortfall);
  const optimum = figure("optimum", "Proven optimum", brief(best, digits), proof);
  if (picture?.episode) {
    const estimate = figure(
      "start",
      "Start estimate",
      brief(start, digits),
      "The best Q at the start",
    );
    return [estimate, optimum, loss];
  }
  return [
    figure("start", name, brief(start, digits), "The value at the start, at this step"),
    optimum,
    solve?.curves.loss
      ? loss
      : figure("delta", "Change Δ", brief(delta, 3), "The largest change of a value in this step"),
    figure(
      "bound",
      "Error bound",
      atMost(picture?.bound ?? NaN),
      "No value is further from optimal",
    ),
  ];
}

export class Lane {
  #title = html("h2");
  #step = html("p", { class: "step" });
  #story = html("p", { class: "story" });
  #figures = html("dl", { class: "figures" });
  #legend = html("div", { class: "legend" });
  #caption = "";
  solve = null;
  picture = null;

  constructor(viewer, index) {
    Object.assign(this, { viewer, index });
    this.board = hasMap(viewer.world) ? new Board(viewer, this) : new Profile(viewer);
    this.element = html(
      "section",
      { class: `lane lane-${index}` },
      html("header", {}, this.#title, this.#step),
      html("div", { class: "canvas" }, this.board.element),
      html("footer", {}, this.#story, this.#figures, this.#legend),
    );
  }

  /** Both are null while the world has no answer to show. */
  show(solve, picture) {
    Object.assign(this, { solve, picture });
    const discount = solve && html("span", { class: "discount" }, `γ = ${exact(solve.discount)}`);
    fill(this.#title, solve && [laneBadge(this.index), `${solve.name}, `, discount]);
    this.#step.textContent = picture ? stepStory(solve, picture) : "No answer";
    fill(this.#figures, figures(this.viewer.world, solve, picture));
  }

  repaint(scale) {
    const { world, palette } = this.viewer;
    const { picture } = this;
    const ramp = html("span", { class: "ramp" });
    ramp.style.background = scale.gradient;
    const ranged = hasMap(world) && scale.high > scale.low;
    const title = html("span", {}, numbersName(world, picture));
    fill(this.#legend, ranged && [title, scale.ends[0], ramp, scale.ends[1]]);
    this.board.show({ world, palette, scale, picture, loop: this.solve?.problem?.loop });
  }

  setWalker(walker) {
    this.board.walker = walker;
    this.board.redraw();
    this.#narrate();
  }

  /** The board has been drawn, and this is what must be said of its numbers. */
  drawn(caption) {
    this.#caption = caption;
    this.#narrate();
    const { walker } = this.board;
    if (!walker) return;
    if (this.index === 0 && !walker.done) this.viewer.follow(walker.state);
    this.viewer.agents.update();
  }

  #narrate() {
    const text = [this.#caption, this.board.walker?.story].filter((each) => each).join(" ");
    if (this.#story.textContent !== text) this.#story.textContent = text;
  }
}
