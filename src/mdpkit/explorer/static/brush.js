// The toolbar, and the stroke that is under way.

import { textButton } from "./buttons.js";
import { html } from "./dom.js";
import { choiceField, numberField } from "./fields.js";
import { painted, withStartAt } from "./painting.js";
import { TOOLS } from "./tools.js";
import { WALL, isEditable, lineBetween, squareAround } from "./world.js";

const SIDES = [1, 3, 9, 27].map((side) => [side, String(side)]);
const WAYS = ["up", "down", "left", "right"].map((name, way) => [way, name]);

export class Brush {
  #stroke = null;
  chosen = {
    tool: "inspect",
    side: 1,
    options: Object.fromEntries(
      Object.entries(TOOLS).map(([name, it]) => [name, { ...it.options }]),
    ),
  };

  /** `editor` has the `world`, takes a `draft` or null, can `commit` it, and hears of a `choice`. */
  constructor(editor) {
    this.editor = editor;
    const option = (name) => (value) => {
      this.chosen.options[this.chosen.tool][name] = value;
      this.choose({});
    };
    const place = { min: 0, whole: true };
    this.fields = {
      pays: numberField("Pays", {}, option("pays")),
      slip: numberField("Slip on ice", { min: 0, max: 1 }, option("slip")),
      way: choiceField("Towards", WAYS, option("way")),
      strength: numberField("Strength", { ...place, max: 1000 }, option("strength")),
      target: choiceField("Leads to", { start: "the start", cell: "a cell" }, option("target")),
      row: numberField("Row", place, option("row")),
      column: numberField("Column", place, option("column")),
    };
    this.sides = choiceField("Brush", SIDES, (side) => this.choose({ side }));
    this.buttons = Object.entries(TOOLS).map(([tool, { label, hint, key }]) =>
      textButton(tool, label, () => this.choose({ tool }), `${hint} (${key.toUpperCase()})`),
    );
    this.tools = html("div", { class: "tools", role: "group", "aria-label": "Tool" }, this.buttons);
    const fields = [...Object.values(this.fields), this.sides].map((field) => field.element);
    this.options = html("div", { class: "options" }, fields);
    this.#arrange();
  }

  get paints() {
    return this.chosen.tool !== "inspect" && isEditable(this.editor.world);
  }

  choose(choices) {
    Object.assign(this.chosen, choices);
    this.#arrange();
    this.editor.choice();
  }

  show(world) {
    this.tools.hidden = this.options.hidden = !isEditable(world);
  }

  /** Begin a stroke, which is undone as a whole. */
  press(cell) {
    const { tool, options } = this.chosen;
    const { world } = this.editor;
    const marks = TOOLS[tool].marks?.(options[tool], world, cell);
    const refused = typeof marks === "string";
    this.#stroke = { cell, world: refused ? null : world, marks };
    if (refused) this.editor.shell.notice.tell(marks);
    else this.#paint([cell]);
  }

  /** Go on to `cell`, which is null off the grid. */
  drag(cell) {
    const { world, cell: last } = this.#stroke;
    this.#stroke.cell = cell;
    // The stroke may have been refused, or undone by a key.
    if (cell === null || cell === last || world !== this.editor.world) return;
    this.#paint(last === null ? [cell] : lineBetween(world, last, cell));
  }

  release() {
    // These two are meant to remove things.
    this.editor.commit({ warning: !["start", "floor"].includes(this.chosen.tool) });
  }

  abandon() {
    this.editor.draft(null);
  }

  #paint(path) {
    const { world, marks } = this.#stroke;
    const { tool, side } = this.chosen;
    const cells = path
      .flatMap((cell) => squareAround(world, cell, side))
      .filter((cell) => !(TOOLS[tool].sparesWalls && world.kinds[cell] === WALL));
    this.#stroke.world = marks ? painted(world, cells, marks) : withStartAt(world, path.at(-1));
    if (this.#stroke.world !== world) this.editor.draft(this.#stroke.world);
  }

  #arrange() {
    const { tool, side, options } = this.chosen;
    Object.keys(TOOLS).forEach((it, at) => (this.buttons[at].ariaPressed = String(it === tool)));
    for (const [name, field] of Object.entries(this.fields)) {
      const unused = ["row", "column"].includes(name) && options[tool].target === "start";
      field.element.hidden = unused || !(name in options[tool]);
      if (!field.element.hidden) field.set(options[tool][name]);
    }
    this.sides.element.hidden = !TOOLS[tool].marks;
    this.sides.set(side);
  }
}
