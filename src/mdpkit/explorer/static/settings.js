// The panel for the world's settings and size.

import { html, panel } from "./dom.js";
import { choiceField, numberBox, sliderField } from "./fields.js";

export const UNIT_RANGE = { range: { min: 0, max: 1, step: 0.01 } };
const STEP_REWARDS = { range: { min: -2, max: 0.5, step: 0.01 }, limits: {} };

export class Settings {
  /** `change(name, value, continuing)` and `resize(height, width)` report what the user did. */
  constructor(longestSide, change, resize) {
    const report = (name) => (value, continuing) => change(name, value, continuing);
    this.fields = {
      discount: sliderField("Discount", "γ", UNIT_RANGE, report("discount")),
      slip: sliderField("Slip", "", UNIT_RANGE, report("slip")),
      step_reward: sliderField("Step reward", "", STEP_REWARDS, report("step_reward")),
      moves: choiceField("Moves", { 4: "4 ways", 8: "8 ways" }, (moves) => change("moves", +moves)),
      reward_on: choiceField(
        "Pay",
        { enter: "on entry", leave: "on leaving" },
        report("reward_on"),
      ),
    };
    const sides = { min: 1, max: longestSide, step: 1 };
    this.height = numberBox("Rows", sides, (height) => resize(height, this.world.width));
    this.width = numberBox("Columns", sides, (width) => resize(this.world.height, width));
    const boxes = html("span", { class: "size" }, this.height.element, "×", this.width.element);
    this.element = panel(
      "World",
      Object.values(this.fields).map((field) => field.element),
      html("div", { class: "field" }, html("span", {}, "Size"), boxes),
    );
  }

  show(world) {
    this.world = world;
    for (const [name, field] of Object.entries(this.fields)) field.set(world.settings[name]);
    this.height.set(world.height);
    this.width.set(world.width);
  }
}
