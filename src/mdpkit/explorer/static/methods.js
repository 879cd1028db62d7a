// The panel that chooses a method, and a rival to race it against. Keys are those of runs.py.

import { html, panel } from "./dom.js";
import { LOGARITHMIC, choiceField, sliderField } from "./fields.js";
import { UNIT_RANGE } from "./settings.js";

const METHOD_NAMES = {
  value: "Value iteration",
  "value-in-place": "Value iteration, in place",
  policy: "Policy iteration",
  "policy-by-sweeps": "Policy iteration, by sweeps",
  modified: "Modified policy iteration",
};
const METHOD_STORIES = {
  value: "Each sweep backs up every cell from the last sweep's values, until none changes by θ.",
  "value-in-place":
    "Each sweep uses new values at once, in reading order, until none changes by θ.",
  policy: "Each round finds the policy's exact values, then makes it greedy. Pink marks a change.",
  "policy-by-sweeps":
    "Each round sweeps until no value changes by θ, then makes the policy greedy.",
  modified: "Each round follows the policy for a few sweeps, then makes it greedy.",
};
const USING_THETA = ["value", "value-in-place", "policy-by-sweeps"];
const RACES = { none: "Nothing", method: "Another method", discount: "Another discount" };
const THETAS = {
  range: { min: -10, max: 0, step: 0.5 },
  limits: { min: 1e-300 },
  mapping: LOGARITHMIC,
};

export class Methods {
  #chosen = { method: "value", theta: 1e-4, race: "none", rival: "policy", rivalDiscount: 0.5 };
  #story = html("p", { class: "hint" });

  constructor(onChange) {
    const choose = (name) => (value) => {
      this.#chosen[name] = value;
      this.#arrange();
      onChange();
    };
    this.fields = {
      method: choiceField("Method", METHOD_NAMES, choose("method")),
      theta: sliderField("Theta", "θ", THETAS, choose("theta")),
      race: choiceField("Race against", RACES, choose("race")),
      rival: choiceField("Rival method", METHOD_NAMES, choose("rival")),
      rivalDiscount: sliderField("Rival discount", "", UNIT_RANGE, choose("rivalDiscount")),
    };
    for (const name of ["method", "race", "rival"]) this.fields[name].element.classList.add("wide");
    this.fields.theta.element.title = "Sweeps stop once none changes a value by this much";
    this.#arrange();
    const [method, ...others] = Object.values(this.fields).map((field) => field.element);
    this.element = panel("Solver", method, this.#story, others);
  }

  /** What to solve: one lane, or two for a race. */
  lanes(discount) {
    const { method, theta, race, rival, rivalDiscount } = this.#chosen;
    const lane = (key, itsDiscount) => ({
      method: key,
      name: METHOD_NAMES[key],
      discount: itsDiscount,
      theta: USING_THETA.includes(key) ? theta : null,
    });
    const rivals = {
      none: [],
      method: [lane(rival, discount)],
      discount: [lane(method, rivalDiscount)],
    };
    return [lane(method, discount), ...rivals[race]];
  }

  /** Bring the rival's discount down to `highest`. */
  limitDiscount(highest) {
    this.#chosen.rivalDiscount = Math.min(this.#chosen.rivalDiscount, highest);
    this.#arrange();
  }

  #arrange() {
    for (const [name, field] of Object.entries(this.fields)) field.set(this.#chosen[name]);
    this.#story.textContent = METHOD_STORIES[this.#chosen.method];
    this.fields.theta.element.inert = !this.lanes(1).some((lane) => lane.theta);
    this.fields.rival.element.hidden = this.#chosen.race !== "method";
    this.fields.rivalDiscount.element.hidden = this.#chosen.race !== "discount";
  }
}
