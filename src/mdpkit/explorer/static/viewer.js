// What the explorer and a recording share: the boards, the timeline, the chart and the backup.
//
// A source has `world`, `solves` and `viewsOf`, and promises a step's `picture`, the values that it
// `read`, what there is to know `about` a state, and a `walk`. Each promise gives undefined if a
// newer edit has overtaken it.

import { Agents } from "./agents.js";
import { Backup } from "./backup.js";
import { iconButton } from "./buttons.js";
import { Chart } from "./chart.js";
import { PALETTES, scaleFor } from "./colours.js";
import { fill, html } from "./dom.js";
import { choiceField } from "./fields.js";
import { Lane } from "./lane.js";
import { coalesced } from "./pacing.js";
import { Timeline } from "./timeline.js";
import { Viewport } from "./viewport.js";
import { cellOf, hasMap, hasMoves, isShown, sameShape, sliced, stateIn } from "./world.js";

const ZOOM_STEP = 1.6;
const VIEWS = { values: "Values", actions: "Actions", q: "Q-values", visits: "Time spent" };

const isRecorded = (number) => (solve) =>
  solve.finished || number === Infinity || number <= solve.numbers.at(-1);

export class Viewer {
  #inspected = 0;
  #laneArea = html("div", { class: "lanes" });
  #backup = new Backup(this);
  #chart = new Chart((number) => this.timeline.seek(number));
  #views = choiceField("Show", VIEWS, (view) => {
    this.view = view;
    this.onChoice();
    this.#update();
  });
  #slices = choiceField("Where", [], (at) => this.#slice(at));
  #fetchAndShowLatest = coalesced(() => this.#fetchAndShow());
  #offered = [];
  lanes = [];
  timeline = new Timeline(() => this.#update());
  viewport = new Viewport();
  agents = new Agents(this);
  view = "values";
  selected = null;
  brush = null;
  onChoice = () => {};

  constructor(shell, source, world) {
    Object.assign(this, { shell, source });
    this.viewport.addEventListener("change", () => this.redraw());
    shell.addEventListener("theme", () => this.#repaint());
    this.zoomButtons = html(
      "div",
      { class: "group" },
      iconButton("zoomOut", "Zoom out", () => this.zoom(-1)),
      iconButton("zoomIn", "Zoom in", () => this.zoom(1)),
      iconButton("fit", "Fit to view", () => this.viewport.fit()),
    );
    this.timeline.element.append(this.agents.button);
    const views = html(
      "div",
      { class: "options views" },
      this.#slices.element,
      this.#views.element,
    );
    this.toolbar = html("div", { class: "toolbar" }, views);
    this.stage = html(
      "main",
      { class: "stage" },
      this.toolbar,
      this.#laneArea,
      this.timeline.element,
    );
    this.insights = html("aside", { class: "insights" }, this.#backup.element, this.#chart.element);
    this.setWorld(world);
  }

  get palette() {
    return PALETTES[this.shell.theme];
  }

  /** Show painted cells at once, over the old values, until the source has new ones. */
  setWorld(world) {
    if (sameShape(world, this.world)) {
      const repainting = Object.keys(world).some(
        (it) => it !== "settings" && world[it] !== this.world[it],
      );
      this.world = { ...this.world, ...world };
      if (repainting) this.#repaint();
      return;
    }
    const rebuilding = !this.world || hasMap(world) !== hasMap(this.world);
    this.world = sliced(world, 0);
    this.selected = null;
    this.viewport.fit();
    this.zoomButtons.hidden = !hasMap(world);
    const colourable = hasMap(world) && !hasMoves(world) ? ["actions"] : [];
    this.#offered = ["values", ...colourable, ...this.source.viewsOf(world)];
    this.#views.offer(this.#offered.map((view) => [view, VIEWS[view]]));
    this.#views.element.hidden = this.#offered.length < 2;
    this.#slices.offer(world.slices?.map(({ name }, at) => [at, name]) ?? []);
    this.#slices.element.hidden = !(world.slices?.length > 1);
    this.agents.offer();
    if (rebuilding) this.lanes = [];
    this.#setLaneCount(this.lanes.length || 1);
    for (const lane of this.lanes) lane.show(null, null);
    this.#repaint();
  }

  /** The source's solves have changed. */
  refresh() {
    const { solves } = this.source;
    if (solves.length) this.#setLaneCount(solves.length);
    this.timeline.setSolves(solves);
    this.#chart.setSolves(solves);
    return this.#update();
  }

  select(state, board) {
    this.selected = state < 0 ? null : state;
    if (board) this.#inspected = this.lanes.findIndex((lane) => lane.board === board);
    this.redraw();
    this.#update();
  }

  /** Turn to the slice that has this state. */
  follow(state) {
    const { world } = this;
    if (isShown(world, state)) return;
    const at = world.slices?.findIndex(({ states }) => states[cellOf(world, state)] === state);
    if (at >= 0) this.#slice(at);
  }

  zoom(steps) {
    if (hasMap(this.world)) this.lanes[0].board.move(ZOOM_STEP ** steps);
  }

  redraw() {
    for (const lane of this.lanes) lane.board.redraw();
  }

  #slice(at) {
    this.world = sliced(this.world, at);
    this.#slices.set(at);
    this.#repaint();
    if (this.selected !== null) this.select(stateIn(this.world, cellOf(this.world, this.selected)));
  }

  /** Boards that race share one scale. */
  #repaint() {
    const scale = scaleFor(this.world, this.lanes, this.palette);
    for (const lane of this.lanes) lane.repaint(scale);
  }

  #setLaneCount(count) {
    if (count === this.lanes.length) return;
    this.lanes = Array.from({ length: count }, (_, at) => this.lanes[at] ?? new Lane(this, at));
    this.#inspected = 0;
    this.shell.setRacing(count > 1);
    fill(
      this.#laneArea,
      this.lanes.map((lane) => lane.element),
    );
  }

  async #update() {
    this.shell.setBusy("showing", true);
    await this.#fetchAndShowLatest();
    this.shell.setBusy("showing", false);
  }

  async #fetchAndShow() {
    const { source, timeline } = this;
    const [{ solves, world }, { position }] = [source, timeline];
    const view = this.#offered.includes(this.view) ? this.view : "values";
    this.#views.set(view);
    const waiting = !solves.every(isRecorded(position));
    this.#laneArea.classList.toggle("waiting", waiting);
    if (waiting) return;
    const asked = view === "actions" ? "values" : view;
    const pictures = await Promise.all(
      solves.map((solve, at) => (solve.problem?.loop ? null : source.picture(at, position, asked))),
    );
    if (pictures.includes(undefined) || solves !== source.solves) return;
    if (!sameShape(world, this.world)) return;
    // A step may be thinned out just as it is asked for. Then both boards go to the one before.
    const due = (at) => Math.min(position, solves[at].numbers.at(-1));
    const early = pictures.find((it, at) => position < Infinity && it?.number < due(at));
    if (early) {
      if (timeline.position === position) timeline.rest(early.number);
      return this.#fetchAndShow();
    }
    this.#show(
      solves,
      view === asked ? pictures : pictures.map((it) => it && { ...it, byAction: true }),
    );
    this.#chart.setPosition(position);
    await this.#backup.show(this.lanes[this.#inspected], this.selected);
  }

  #show(solves, pictures) {
    const old = this.lanes.map((lane) => [lane.picture, lane.solve?.end]);
    this.lanes.forEach((lane, at) => lane.show(solves[at] ?? null, pictures[at] ?? null));
    const moved = ({ picture }, at) => picture?.number !== old[at][0]?.number;
    const changed = ({ picture, solve }, at) =>
      !picture || picture !== old[at][0] || solve.end !== old[at][1];
    if (this.lanes.some(moved)) this.agents.recall();
    if (this.lanes.some(changed)) this.#repaint();
  }
}
