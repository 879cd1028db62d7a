// The panel that chooses a method, and a rival to race it against. Keys are those of methods.py.

import { html, panel } from "./dom.js";
import { LOGARITHMIC, UNIT_RANGE, choiceField, numberField, sliderField } from "./fields.js";

const LEARNING = ["epsilon", "episodes", "steps", "seed"];
const STEPPING = ["alpha", ...LEARNING];
/** Each method's name, the settings that it uses, and what it does. */
const METHODS = {
  value: [
    "Value iteration",
    ["theta"],
    "Each sweep backs up every cell from the last sweep's values, until none changes by θ.",
  ],
  "value-in-place": [
    "Value iteration, in place",
    ["theta"],
    "Each sweep uses new values at once, in reading order, until none changes by θ.",
  ],
  policy: [
    "Policy iteration",
    [],
    "Each round finds the policy's exact values, then makes it greedy. Pink marks a change.",
  ],
  "policy-by-sweeps": [
    "Policy iteration, by sweeps",
    ["theta"],
    "Each round sweeps until no value changes by θ, then makes the policy greedy.",
  ],
  modified: [
    "Modified policy iteration",
    [],
    "Each round follows the policy for a few sweeps, then makes it greedy.",
  ],
  "q-learning": [
    "Q-learning",
    STEPPING,
    "After each move, Q goes towards the reward plus the best Q that follows.",
  ],
  sarsa: [
    "SARSA",
    STEPPING,
    "After each move, Q goes towards the reward plus the Q of the action that it takes next.",
  ],
  "expected-sarsa": [
    "Expected SARSA",
    STEPPING,
    "After each move, Q goes towards the reward plus the mean Q of what it may do next.",
  ],
  "monte-carlo": [
    "Monte Carlo",
    LEARNING,
    "After each episode, Q becomes the mean of the returns that followed its first visits.",
  ],
  "dyna-q": [
    "Dyna-Q",
    STEPPING,
    "Q-learning that also replays ten remembered moves after each real one.",
  ],
};
const NAMES = Object.entries(METHODS).map(([key, [name]]) => [key, name]);
const RACES = { none: "Nothing", method: "Another method", discount: "Another discount" };
const THETAS = {
  range: { min: -10, max: 0, step: 0.5 },
  limits: { min: 1e-300 },
  mapping: LOGARITHMIC,
};
const COUNTS = { min: 1, max: 100_000, whole: true };
const SETTINGS = { theta: 1e-4, alpha: 0.5, epsilon: 0.1, episodes: 500, steps: 1000, seed: 0 };

export class Methods {
  #story = html("p", { class: "hint" });
  chosen = { method: "value", race: "none", rival: "policy", rivalDiscount: 0.5, ...SETTINGS };

  constructor(onChange) {
    const choose = (name) => (value) => {
      if (value === this.chosen[name]) return;
      this.choose({ [name]: value });
      onChange();
    };
    this.fields = {
      method: choiceField("Method", NAMES, choose("method")),
      race: choiceField("Race against", RACES, choose("race")),
      rival: choiceField("Rival method", NAMES, choose("rival")),
      rivalDiscount: sliderField("Rival discount", "", UNIT_RANGE, choose("rivalDiscount")),
      theta: sliderField("Theta", "θ", THETAS, choose("theta")),
      alpha: sliderField("Step size", "α", UNIT_RANGE, choose("alpha")),
      epsilon: sliderField("Exploration", "ε", UNIT_RANGE, choose("epsilon")),
      episodes: numberField("Episodes", COUNTS, choose("episodes")),
      steps: numberField("Move limit", COUNTS, choose("steps"), "Where an episode is cut off"),
      seed: numberField("Seed", { min: 0, max: 2 ** 32, whole: true }, choose("seed")),
    };
    for (const name of ["method", "race", "rival"]) this.fields[name].element.classList.add("wide");
    this.fields.theta.element.title = "Sweeps stop once none changes a value by this much";
    this.#arrange();
    const [method, ...others] = Object.values(this.fields).map((field) => field.element);
    this.element = panel("Solver", method, this.#story, others);
  }

  /** What to solve: one lane, or two for a race. */
  lanes(discount) {
    const { method, race, rival, rivalDiscount } = this.chosen;
    const lane = (key, itsDiscount) => {
      const [name, settings] = METHODS[key];
      const own = Object.fromEntries(settings.map((setting) => [setting, this.chosen[setting]]));
      return { method: key, name, discount: itsDiscount, theta: null, ...own };
    };
    const rivals = {
      none: [],
      method: [lane(rival, discount)],
      discount: [lane(method, rivalDiscount)],
    };
    return [lane(method, discount), ...rivals[race]];
  }

  choose(choices) {
    Object.assign(this.chosen, choices);
    this.#arrange();
  }

  #arrange() {
    for (const [name, field] of Object.entries(this.fields)) field.set(this.chosen[name]);
    this.#story.textContent = METHODS[this.chosen.method][2];
    const used = this.lanes(1).flatMap(({ method }) => METHODS[method][1]);
    for (const name of Object.keys(SETTINGS))
      this.fields[name].element.hidden = !used.includes(name);
    this.fields.rival.element.hidden = this.chosen.race !== "method";
    this.fields.rivalDiscount.element.hidden = this.chosen.race !== "discount";
  }
}
