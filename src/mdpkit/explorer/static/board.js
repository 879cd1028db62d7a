// A canvas that shows a map.

import { paintHeat } from "./colours.js";
import { html } from "./dom.js";
import { drawGrid } from "./drawing.js";
import { Gestures } from "./gestures.js";
import { Pen, boxOf, freshContext } from "./pen.js";
import { drawTrail, trailOf } from "./walker.js";
import { cellOf, isShown } from "./world.js";

export class Board {
  // Layers are kept until what they show changes, so a walk or a selection costs only a copy.
  #heat = html("canvas");
  #grid = html("canvas");
  #drawn = {};
  #scene = null;
  #due = false;
  walker = null;
  updated = null;

  constructor(viewer, lane) {
    Object.assign(this, { viewer, lane });
    const label = "The grid. Arrow keys choose a cell, and Enter uses the current tool on it.";
    this.element = html("canvas", { tabindex: 0, role: "application", "aria-label": label });
    new Gestures(this, viewer);
    new ResizeObserver(() => this.redraw()).observe(this.element);
  }

  /** A scene is a world, a picture of a solve, a scale, a palette, and the cells of a loop. */
  show(scene) {
    this.#scene = scene;
    this.redraw();
  }

  cellAt(point) {
    return this.viewer.viewport.cellAt(this.viewer.world, boxOf(this.element), point);
  }

  move(factor, from, to) {
    this.viewer.viewport.move(this.viewer.world, boxOf(this.element), factor, from, to);
  }

  reveal(cell) {
    this.viewer.viewport.reveal(this.viewer.world, boxOf(this.element), cell);
  }

  redraw() {
    if (this.#due || !this.#scene) return;
    this.#due = true;
    requestAnimationFrame(() => {
      this.#due = false;
      this.#draw(this.#scene);
    });
  }

  #draw(scene) {
    const { world, palette } = scene;
    const { viewport, selected } = this.viewer;
    const box = boxOf(this.element);
    const place = viewport.place(world, box);
    const view = JSON.stringify([box, place, devicePixelRatio]);
    if (this.#drawn.scene !== scene) paintHeat(this.#heat, scene);
    if (this.#drawn.scene !== scene || this.#drawn.view !== view) {
      const pen = new Pen(freshContext(this.#grid, box), world, place);
      this.#drawn = { scene, view, caption: drawGrid(pen, box, scene, this.#heat) };
    }
    const pen = new Pen(freshContext(this.element, box), world, place);
    pen.context.drawImage(this.#grid, 0, 0, box.width, box.height);
    if (selected !== null && isShown(world, selected)) {
      const side = Math.max(pen.cell - 2, 10);
      pen.square(cellOf(world, selected), side, { line: palette.paper, width: 5 });
      pen.square(cellOf(world, selected), side, { line: palette.ink, width: 2.5 });
    }
    if (!this.walker && scene.picture?.episode) this.#drawEpisode(pen, scene);
    if (this.walker?.done === false) this.redraw();
    this.walker?.draw(pen, palette);
    this.lane.drawn(this.#drawn.caption);
  }

  /** A learner's latest episode, with a disc on the update that is being shown. */
  #drawEpisode(pen, { picture, palette, world }) {
    drawTrail(pen, trailOf(pen, picture.episode.states), palette);
    if (this.updated === null || !isShown(world, this.updated)) return;
    const style = { fill: palette.alarm, line: palette.paper, width: 2 };
    pen.disc(...pen.aside(cellOf(world, this.updated)), Math.max(5, pen.cell * 0.1), style);
  }
}
