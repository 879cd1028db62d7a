// Simple marks on a canvas, placed by cell.

import { DIRECTIONS, columnOf, rowOf } from "./world.js";

const FONT = 'system-ui, "Segoe UI", "Liberation Sans", sans-serif';
const SMALLEST_TEXT = 8.5;
const DIGIT_WIDTH = 0.58; // as a share of the size

export const boxOf = (canvas) => ({ width: canvas.clientWidth, height: canvas.clientHeight });

/** Size a canvas for the screen's pixels, clear it, and return its context. */
export function freshContext(canvas, box) {
  for (const side of ["width", "height"]) {
    const pixels = Math.max(Math.round(box[side] * devicePixelRatio), 1);
    if (canvas[side] !== pixels) canvas[side] = pixels;
  }
  const context = canvas.getContext("2d");
  context.reset();
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

export class Pen {
  constructor(context, world, place) {
    Object.assign(this, { context, world }, place);
    Object.assign(context, { textAlign: "center", textBaseline: "middle" });
    Object.assign(context, { lineCap: "round", lineJoin: "round" });
  }

  /** The width that a cell has for its number, between its arrows. */
  get room() {
    return this.cell * 0.62;
  }

  centre(cell) {
    const x = this.left + (columnOf(this.world, cell) + 0.5) * this.cell;
    return [x, this.top + (rowOf(this.world, cell) + 0.5) * this.cell];
  }

  /** Where an agent stands in a cell: in a corner, if the middle may hold a number. */
  aside(cell) {
    const [x, y] = this.centre(cell);
    const shift = this.cell >= 21 ? this.cell * 0.38 : 0;
    return [x + shift, y - shift];
  }

  /** How many digits can be read in so many pixels. */
  characters(room) {
    return Math.floor(room / (DIGIT_WIDTH * SMALLEST_TEXT));
  }

  sizeFor(characters, room, largest) {
    return Math.min(largest, room / (DIGIT_WIDTH * characters));
  }

  /** Text that is too long for its `room` is made smaller, and past a point narrower. */
  text(text, x, y, { size, colour, weight = 500, room = this.room }) {
    const fitting = Math.max(this.sizeFor(text.length, room, size), Math.min(size, SMALLEST_TEXT));
    Object.assign(this.context, { font: `${weight} ${fitting}px ${FONT}`, fillStyle: colour });
    this.context.fillText(text, x, y, room);
  }

  /** Draw a path, with a fill, an outline of some width, or both. */
  shape(trace, { fill, line, width = 1, dash = [] }) {
    const context = this.context;
    context.beginPath();
    trace(context);
    if (fill) Object.assign(context, { fillStyle: fill }).fill();
    context.setLineDash(dash);
    if (line) Object.assign(context, { strokeStyle: line, lineWidth: width }).stroke();
  }

  disc(x, y, radius, style) {
    this.shape((path) => path.arc(x, y, radius, 0, 2 * Math.PI), style);
  }

  square(cell, side, style) {
    const [x, y] = this.centre(cell);
    this.shape((path) => path.roundRect(x - side / 2, y - side / 2, side, side, side / 12), style);
  }

  /** An arrowhead whose tip is `reach` from the centre, on a shaft from `tail` if there is one. */
  arrow(x, y, way, { reach, head, tail = null }, colour) {
    const [down, right] = DIRECTIONS[way];
    const [dx, dy] = [right, down].map((part) => part / Math.hypot(down, right));
    const at = (along, aside) => [x + dx * along - dy * aside, y + dy * along + dx * aside];
    // The notch tells the tip from the other corners, which on a diagonal look alike.
    const [back, notch, wing] = [reach - head * 1.15, reach - head * 0.8, head * 0.65];
    const corners = [at(reach, 0), at(back, wing), at(notch, 0), at(back, -wing)];
    this.shape((path) => corners.forEach((corner) => path.lineTo(...corner)), { fill: colour });
    if (tail === null) return;
    const shaft = (path) => [at(tail, 0), at(notch, 0)].forEach((end) => path.lineTo(...end));
    this.shape(shaft, { line: colour, width: Math.max(1, head / 3.5) });
  }
}
