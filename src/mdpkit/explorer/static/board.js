// A canvas that shows a grid world.

import { paintHeat } from "./colours.js";
import { html } from "./dom.js";
import { Pen, drawGrid } from "./drawing.js";
import { Gestures } from "./gestures.js";

/** Size a canvas for the screen's pixels, clear it, and return its context. */
export function freshContext(canvas, box) {
  canvas.width = Math.round(box.width * devicePixelRatio);
  canvas.height = Math.round(box.height * devicePixelRatio);
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

export const boxOf = (canvas) => ({ width: canvas.clientWidth, height: canvas.clientHeight });

export class Board {
  #heat = html("canvas");
  #scene = null;
  #heated = null;
  #due = false;
  walker = null;

  constructor(viewer, onWalk) {
    Object.assign(this, { viewer, onWalk });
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

  stateAt(point) {
    return this.viewer.viewport.stateAt(this.viewer.world, boxOf(this.element), point);
  }

  move(factor, from, to) {
    this.viewer.viewport.move(this.viewer.world, boxOf(this.element), factor, from, to);
  }

  reveal(state) {
    this.viewer.viewport.reveal(this.viewer.world, boxOf(this.element), state);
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
    if (this.#heated !== scene) paintHeat(this.#heat, scene);
    this.#heated = scene;
    const box = boxOf(this.element);
    const pen = new Pen(freshContext(this.element, box), world, viewport.place(world, box));
    drawGrid(pen, box, scene, this.#heat);
    if (selected !== null) {
      const side = Math.max(pen.cell - 2, 10);
      pen.square(selected, side, { line: palette.paper, width: 5 });
      pen.square(selected, side, { line: palette.ink, width: 2.5 });
    }
    if (!this.walker) return;
    if (!this.walker.done) this.redraw();
    this.walker.draw(pen, palette);
    this.onWalk(this.walker.story);
  }
}
