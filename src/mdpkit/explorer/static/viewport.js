// Which part of the grid is in view. Boards that race share one.

import { AXIS_ROOM } from "./landmarks.js";
import { clamp } from "./pacing.js";
import { columnOf, rowOf } from "./world.js";

const LARGEST_CELL = 160;
const MARGIN = 8;

export class Viewport extends EventTarget {
  #zoom = 1; // 1 shows the whole world
  #centre = { x: 0.5, y: 0.5 }; // as shares of the world's width and height

  /** A cell's size and the world's top left corner, in pixels within `box`. */
  place(world, box) {
    const cell = this.#fitted(world, box) * this.#zoom;
    // Panning may uncover no more margin than the whole world has when it is fitted.
    const edge = (room, length, centre) => {
      const margin = (room - length / this.#zoom) / 2;
      return clamp(room / 2 - centre * length, room - margin - length, margin);
    };
    const left = edge(box.width, cell * world.width, this.#centre.x);
    const top = edge(box.height, cell * world.height, this.#centre.y);
    return { cell, left, top };
  }

  cellAt(world, box, point) {
    const { cell, left, top } = this.place(world, box);
    const row = Math.floor((point.y - top) / cell);
    const column = Math.floor((point.x - left) / cell);
    const inside = row >= 0 && row < world.height && column >= 0 && column < world.width;
    return inside ? row * world.width + column : null;
  }

  fit() {
    this.#zoom = 1;
    this.dispatchEvent(new Event("change"));
  }

  /** Zoom by `factor`, and carry the spot that was at `from` to `to`. */
  move(world, box, factor, from = { x: box.width / 2, y: box.height / 2 }, to = from) {
    const { cell, left, top } = this.place(world, box);
    const fitted = this.#fitted(world, box);
    this.#zoom = clamp(this.#zoom * factor, 1, LARGEST_CELL / fitted);
    const next = fitted * this.#zoom;
    this.#centre = {
      x: ((from.x - left) / cell + (box.width / 2 - to.x) / next) / world.width,
      y: ((from.y - top) / cell + (box.height / 2 - to.y) / next) / world.height,
    };
    this.dispatchEvent(new Event("change"));
  }

  /** Pan just far enough to show `shown`. */
  reveal(world, box, shown) {
    const { cell, left, top } = this.place(world, box);
    const x = left + (columnOf(world, shown) + 0.5) * cell;
    const y = top + (rowOf(world, shown) + 0.5) * cell;
    const to = { x: clamp(x, cell, box.width - cell), y: clamp(y, cell, box.height - cell) };
    if (to.x !== x || to.y !== y) this.move(world, box, 1, { x, y }, to);
  }

  #fitted(world, box) {
    const margins = 2 * (world.axes ? AXIS_ROOM : MARGIN);
    const across = (box.width - margins) / world.width;
    return clamp(Math.min(across, (box.height - margins) / world.height), 1e-3, LARGEST_CELL);
  }
}
