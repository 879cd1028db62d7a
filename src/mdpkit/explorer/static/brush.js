// The painting tools.

import { textButton } from "./buttons.js";
import { html } from "./dom.js";
import { choiceField, numberBox } from "./fields.js";
import {
  EXIT,
  PAYING,
  PLAIN,
  WALL,
  lineBetween,
  paintCells,
  placeStart,
  squareAround,
} from "./world.js";

export const TOOLS = {
  inspect: { label: "Inspect", hint: "Click a cell for its backup, or drag to pan" },
  wall: { label: "Wall", hint: "Paint walls, or begin on one to erase", kind: WALL },
  exit: { label: "Exit", hint: "Paint cells that end the episode", kind: EXIT, pays: 1 },
  reward: { label: "Reward", hint: "Paint floor with its own reward", kind: PAYING, pays: -0.5 },
  start: { label: "Start", hint: "Place the start" },
  floor: { label: "Erase", hint: "Paint plain floor", kind: PLAIN },
};
const BRUSH_SIDES = { 1: "1", 3: "3", 9: "9", 27: "27" };

export class Brush {
  #tool = "inspect";
  #side = 1;
  #amounts = { exit: TOOLS.exit.pays, reward: TOOLS.reward.pays };
  #stroke = null;
  #amount = numberBox("Reward to paint", {}, (amount) => (this.#amounts[this.#tool] = amount));
  #pays = html("label", { class: "field" }, html("span", {}, "Pays"), this.#amount.element);
  #sides = choiceField("Brush", BRUSH_SIDES, (side) => (this.#side = Number(side)));

  constructor(edits, onPaint) {
    Object.assign(this, { edits, onPaint });
    this.buttons = Object.entries(TOOLS).map(([tool, { label, hint }], index) =>
      textButton(tool, label, () => this.choose(tool), `${hint} (${index + 1})`),
    );
    const tools = html(
      "div",
      { class: "group tools", role: "group", "aria-label": "Tool" },
      this.buttons,
    );
    this.parts = [tools, this.#pays, this.#sides.element];
    this.choose(this.#tool);
  }

  get paints() {
    return this.#tool !== "inspect";
  }

  choose(tool) {
    this.#tool = tool;
    Object.keys(TOOLS).forEach(
      (each, at) => (this.buttons[at].ariaPressed = String(each === tool)),
    );
    this.#pays.hidden = !(tool in this.#amounts);
    this.#sides.element.hidden = !("kind" in TOOLS[tool]);
    this.#amount.set(this.#amounts[tool] ?? 0);
  }

  /** Begin a stroke, which is undone as a whole. */
  press(state) {
    const { world } = this.edits;
    const erasing = this.#tool === "wall" && world.kinds[state] === WALL;
    this.edits.begin({ ...world, kinds: world.kinds.slice(), rewards: world.rewards.slice() });
    this.#stroke = {
      world: this.edits.world,
      kind: erasing ? PLAIN : TOOLS[this.#tool].kind,
      state,
    };
    this.#paint([state]);
  }

  /** Go on to `state`, which is null off the grid. */
  drag(state) {
    const { world, state: last } = this.#stroke;
    this.#stroke.state = state;
    if (state === null || state === last || world !== this.edits.world) return;
    this.#paint(last === null ? [state] : lineBetween(world, last, state));
  }

  #paint(path) {
    const { world, kind } = this.#stroke;
    if (kind === undefined) {
      placeStart(world, path.at(-1));
    } else {
      const states = path.flatMap((state) => squareAround(world, state, this.#side));
      paintCells(world, states, kind, this.#amounts[this.#tool] ?? 0);
    }
    this.onPaint();
  }
}
