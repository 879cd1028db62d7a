// One solve on the stage: its name, its step, its board and its numbers.

import { Board } from "./board.js";
import { Scale } from "./colours.js";
import { fill, html } from "./dom.js";
import { atMost, brief, capitalised, counted } from "./format.js";
import { Profile } from "./profile.js";
import { Walker } from "./walker.js";
import { isGrid } from "./world.js";

function stepName(solve, picture) {
  if (picture.standIn) return "Optimal answer; still recording steps…";
  if (picture.number === 0) return "Before the first step";
  const last = solve.finished && picture.number === solve.numbers.at(-1);
  const { phase, iteration, changed } = picture;
  let name = `${capitalised(phase)} ${iteration.toLocaleString("en")}`;
  if (phase === "evaluation") name = `Round ${iteration}: evaluate the policy`;
  if (phase === "improvement") name = `Round ${iteration}: improve the policy`;
  if (phase === "reduction") name = "Reduction of loops";
  if (phase === "extrapolation") name = "Extrapolation";
  if (changed) name += `, ${counted(changed.length, "action")} changed`;
  return last && !solve.problem ? `${name}, finished` : name;
}

function figure(name, label, text, title) {
  return html("div", { title }, html("dt", {}, label), html("dd", { "data-figure": name }, text));
}

export class Lane {
  #title = html("h2");
  #step = html("p", { class: "step" });
  #story = html("p", { class: "story", hidden: true });
  #figures = html("dl", { class: "figures" });
  #legend = html("div", { class: "legend" });
  #scaled = {};
  solve = null;
  picture = null;

  constructor(viewer, index) {
    this.viewer = viewer;
    const tell = (story) => Object.assign(this.#story, { textContent: story, hidden: false });
    this.board = isGrid(viewer.world) ? new Board(viewer, tell) : new Profile(viewer);
    this.element = html(
      "section",
      { class: `lane lane-${index}` },
      html("header", {}, this.#title, this.#step),
      html("div", { class: "canvas" }, this.board.element, this.#story),
      html("footer", {}, this.#figures, this.#legend),
    );
  }

  /** Both are null while the world has no answer to show. */
  show(solve, picture) {
    const redrawn = !picture || picture !== this.picture;
    Object.assign(this, { solve, picture });
    if (solve) this.#title.textContent = `${solve.name}, γ = ${brief(solve.discount, 8)}`;
    this.#step.textContent = picture ? stepName(solve, picture) : "No answer";
    const { minimize } = this.viewer.world.settings;
    const delta = picture && !picture.standIn ? picture.delta : NaN;
    fill(
      this.#figures,
      figure(
        "start",
        minimize ? "Start cost" : "Start value",
        brief(picture?.startValue ?? NaN, 6),
        "The value at S",
      ),
      figure("delta", "Change Δ", brief(delta, 3), "The largest change of a value in this step"),
      figure(
        "bound",
        "Error bound",
        atMost(picture?.bound ?? NaN),
        "No value is further from optimal",
      ),
    );
    if (redrawn) this.repaint();
  }

  repaint() {
    const { world, palette } = this.viewer;
    const scale = this.#scale();
    const ramp = html("span", { class: "ramp" });
    ramp.style.background = scale.gradient;
    const ranged = isGrid(world) && scale.high > scale.low;
    fill(this.#legend, ranged && [brief(scale.low, 3), ramp, brief(scale.high, 3)]);
    const loop = this.solve?.problem?.loop;
    this.board.show({ world, palette, scale, loop, picture: this.picture });
  }

  setWalk(walk) {
    this.board.walker = walk && new Walker(walk);
    this.#story.hidden = true;
    this.board.redraw();
  }

  #scale() {
    const { world, palette } = this.viewer;
    const end = this.picture && this.solve.end;
    if (this.#scaled.end !== end || this.#scaled.palette !== palette) {
      this.#scaled = { end, palette, scale: new Scale(world, end, palette) };
    }
    return this.#scaled.scale;
  }
}
