// The panel for the world's settings and size.

import { html, panel } from "./dom.js";
import { UNIT_RANGE, choiceField, numberBox, numberField, sliderField } from "./fields.js";
import { isEditable } from "./world.js";

const STEP_REWARDS = { range: { min: -2, max: 0.5, step: 0.01 }, limits: {} };
const SLIPS = ["slip", "slip_back", "slip_stay"];
const either = (no, yes) => [no, yes].map((text, at) => [Boolean(at), text]);

export class Settings {
  /** `change(name, value, dragging)` and `resize(height, width)` report what the user did. */
  constructor(longestSide, { change, resize, refuse }) {
    const report = (name) => (value, dragging) => change(name, value, dragging);
    const reportSlip = (name) => (value, dragging) => {
      const others = SLIPS.filter((it) => it !== name).map((it) => this.world.settings[it]);
      if (value + others[0] + others[1] <= 1 + Number.EPSILON) return change(name, value, dragging);
      refuse("The three kinds of slip cannot add up to more than 1. Lower another first.");
      change(name, this.world.settings[name], dragging);
    };
    const ways = [4, 8].map((count) => [count, `${count} ways`]);
    const bump = "Paid on top whenever a move is blocked";
    this.fields = {
      discount: sliderField("Discount", "γ", UNIT_RANGE, report("discount")),
      slip: sliderField("Slip", "", UNIT_RANGE, reportSlip("slip")),
      slip_back: numberField("Slip backwards", UNIT_RANGE.range, reportSlip("slip_back")),
      slip_stay: numberField("Slip nowhere", UNIT_RANGE.range, reportSlip("slip_stay")),
      step_reward: sliderField("Step reward", "", STEP_REWARDS, report("step_reward")),
      bump_reward: numberField("Bump reward", {}, report("bump_reward"), bump),
      moves: choiceField("Moves", ways, report("moves")),
      reward_on: choiceField(
        "Pay",
        { enter: "on entry", leave: "on leaving" },
        report("reward_on"),
      ),
      minimize: choiceField("Numbers are", either("rewards", "costs"), report("minimize")),
      must_end: choiceField("Policies", either("may loop", "must end"), report("must_end")),
    };
    const sides = { min: 1, max: longestSide, whole: true };
    this.height = numberBox("Rows", sides, (height) => resize(height, this.world.width));
    this.width = numberBox("Columns", sides, (width) => resize(this.world.height, width));
    const boxes = html("span", { class: "size" }, this.height.element, "×", this.width.element);
    this.size = html("div", { class: "field" }, html("span", {}, "Size"), boxes);
    this.watching = html("p", { class: "hint" }, "This model can be watched, but not painted.");
    const fields = Object.values(this.fields).map((field) => field.element);
    this.element = panel("World", fields, this.size, this.watching);
  }

  show(world) {
    this.world = world;
    const editable = isEditable(world);
    for (const [name, field] of Object.entries(this.fields)) {
      field.element.hidden = !editable && name !== "discount";
      if (!field.element.hidden) field.set(world.settings[name]);
    }
    this.fields.must_end.element.hidden ||= world.settings.discount < 1;
    this.size.hidden = !editable;
    this.watching.hidden = editable;
    this.height.set(world.height ?? 1);
    this.width.set(world.width ?? 1);
  }
}
