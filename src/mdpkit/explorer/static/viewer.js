// What the explorer and a recording share: the boards, the timeline, the chart and the backup.
//
// A source has `world`, `solves`, and promises of a `picture`, a state's `choices` and a `walk`.
// Each promise gives undefined if a newer edit has overtaken it.

import { Backup } from "./backup.js";
import { iconButton, textButton } from "./buttons.js";
import { Chart } from "./chart.js";
import { PALETTES } from "./colours.js";
import { fill, html } from "./dom.js";
import { Lane } from "./lane.js";
import { Notice } from "./notice.js";
import { coalesced } from "./pacing.js";
import { Timeline } from "./timeline.js";
import { Viewport } from "./viewport.js";
import { PAYING, PLAIN, isGrid, sameShape } from "./world.js";

const ZOOM_STEP = 1.6;

export class Viewer {
  #lanes = [];
  #inspected = 0;
  #laneArea = html("div", { class: "lanes" });
  #backup = new Backup();
  #chart = new Chart((number) => this.timeline.seek(number));
  #update = coalesced(() => this.#fetchAndShow());
  timeline = new Timeline(() => this.#update());
  viewport = new Viewport();
  notice = new Notice();
  selected = null;
  brush = null;

  constructor(shell, source, world) {
    Object.assign(this, { shell, source, world });
    this.viewport.addEventListener("change", () => this.#redraw());
    shell.addEventListener("theme", () => this.#lanes.forEach((lane) => lane.repaint()));
    this.agentButton = textButton(
      "agent",
      "Release agent",
      () => this.release(),
      "Release an agent (A)",
    );
    this.viewButtons = html(
      "div",
      { class: "group", hidden: !isGrid(world) },
      iconButton("zoomOut", "Zoom out", () => this.zoom(-1)),
      iconButton("zoomIn", "Zoom in", () => this.zoom(1)),
      iconButton("fit", "Fit to view", () => this.viewport.fit()),
    );
    this.timeline.element.append(this.agentButton);
    this.stageParts = [this.#laneArea, this.timeline.element];
    const panels = [this.notice.element, this.#chart.element, this.#backup.element];
    this.insights = html("aside", { class: "insights" }, panels);
    this.#setLaneCount(1);
  }

  get palette() {
    return PALETTES[this.shell.theme];
  }

  get fillsWindow() {
    return this.shell.fillsWindow;
  }

  /** Show painted cells at once, over the old values, until the source has new ones. */
  setWorld(world) {
    const reshaped = !sameShape(world, this.world);
    const sameCells = world !== this.world && world.kinds === this.world.kinds;
    this.world = world;
    if (reshaped) {
      this.selected = null;
      this.viewport.fit();
    }
    for (const lane of this.#lanes) {
      if (reshaped) lane.show(null, null);
      else if (!sameCells) lane.repaint();
    }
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
    this.selected = state;
    if (board) this.#inspected = this.#lanes.findIndex((lane) => lane.board === board);
    this.#redraw();
    this.#update();
  }

  zoom(steps) {
    if (isGrid(this.world)) this.#lanes[0].board.move(ZOOM_STEP ** steps);
  }

  /** Walk from the start, or from the chosen cell, by the policy on show. */
  async release() {
    const { world, selected, timeline } = this;
    if (this.agentButton.hidden) return;
    const from =
      selected !== null && [PLAIN, PAYING].includes(world.kinds[selected]) ? selected : null;
    if (timeline.position === 0) timeline.seek(Infinity);
    const walking = this.#lanes.map(async (lane, index) => {
      const walk = lane.picture && (await this.source.walk(index, timeline.position, from));
      if (walk && world === this.world) lane.setWalk(walk);
    });
    await Promise.all(walking);
  }

  recallAgents() {
    for (const lane of this.#lanes) if (lane.board.walker) lane.setWalk(null);
  }

  #redraw() {
    for (const lane of this.#lanes) lane.board.redraw();
  }

  #setLaneCount(count) {
    if (count === this.#lanes.length) return;
    this.#lanes = Array.from({ length: count }, (_, at) => this.#lanes[at] ?? new Lane(this, at));
    this.#inspected = 0;
    fill(
      this.#laneArea,
      this.#lanes.map((lane) => lane.element),
    );
  }

  async #fetchAndShow() {
    const {
      source,
      selected,
      timeline: { position },
    } = this;
    const { solves, world } = source;
    const [choices, ...pictures] = await Promise.all([
      selected === null || !solves.length ? null : source.choices(selected),
      ...solves.map((solve, at) => (solve.problem?.loop ? null : source.picture(at, position))),
    ]);
    if ([choices, ...pictures].includes(undefined) || !sameShape(world, this.world)) return;
    this.#lanes.forEach((lane, at) => lane.show(solves[at] ?? null, pictures[at] ?? null));
    this.#chart.setPosition(position);
    const lane = this.#lanes[this.#inspected];
    if (selected !== null && lane.picture) {
      this.#backup.show(this.world, selected, choices, lane, this.#inspected);
    } else {
      const noun = isGrid(this.world) ? "cell" : "state";
      this.#backup.clear(`Click a ${noun} to see how its value follows from those it can lead to.`);
    }
  }
}
