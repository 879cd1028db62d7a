// Draw a grid, in as much detail as its cells have room for.

import { shadeOf } from "./colours.js";
import { cellNumber, signed } from "./format.js";
import { DIRECTIONS, EXIT, PAYING, WALL, columnOf, rowOf } from "./world.js";

// Cell sizes in pixels: from which every cell gets its own marks, and from which its number.
const DETAIL_FROM = 10;
const NUMBERS_FROM = 42;
const THINNED_ARROW_GAP = 24;
const MOST_PINS = 300;
const FONT = 'system-ui, "Segoe UI", "Liberation Sans", sans-serif';

/** A canvas context with the place of each cell, and the marks that can be put there. */
export class Pen {
  constructor(context, world, place) {
    Object.assign(this, { context, world }, place);
    Object.assign(context, { textAlign: "center", textBaseline: "middle" });
    Object.assign(context, { lineCap: "round", lineJoin: "round" });
  }

  centre(state) {
    const x = this.left + (columnOf(this.world, state) + 0.5) * this.cell;
    return [x, this.top + (rowOf(this.world, state) + 0.5) * this.cell];
  }

  text(text, x, y, size, colour, weight = 500) {
    Object.assign(this.context, { font: `${weight} ${size}px ${FONT}`, fillStyle: colour });
    this.context.fillText(text, x, y, this.cell * 0.8);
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

  square(state, side, style) {
    const [x, y] = this.centre(state);
    this.shape((path) => path.roundRect(x - side / 2, y - side / 2, side, side, side / 12), style);
  }

  /** An arrowhead whose tip is `reach` from the centre, on a shaft from `tail` if there is one. */
  arrow(x, y, action, { reach, head, tail = null }, colour) {
    const [down, right] = DIRECTIONS[action];
    const [dx, dy] = [right, down].map((part) => part / Math.hypot(down, right));
    const at = (along, aside) => [x + dx * along - dy * aside, y + dy * along + dx * aside];
    const corners = [at(reach, 0), at(reach - head, head * 0.7), at(reach - head, -head * 0.7)];
    this.shape((path) => corners.forEach((corner) => path.lineTo(...corner)), { fill: colour });
    if (tail === null) return;
    const shaft = (path) => [at(tail, 0), at(reach - head, 0)].forEach((end) => path.lineTo(...end));
    this.shape(shaft, { line: colour, width: Math.max(1, head / 3.5) });
  }
}

export function drawGrid(pen, box, scene, heat) {
  const { context, world, cell, left, top } = pen;
  context.imageSmoothingEnabled = cell * devicePixelRatio < 1;
  context.drawImage(heat, left, top, cell * world.width, cell * world.height);
  if (cell >= DETAIL_FROM) {
    const changed = new Set(scene.picture?.changed);
    for (const state of visibleStates(pen, box, 1)) drawCell(pen, scene, state, changed.has(state));
  } else {
    drawOverview(pen, box, scene);
  }
  for (const [from, to] of world.teleports.slice(0, MOST_PINS)) drawTeleport(pen, scene, from, to);
  for (const [state] of world.starts.slice(0, MOST_PINS)) drawStart(pen, scene, state);
}

function* visibleStates({ world, cell, left, top }, box, stride) {
  const first = (edge) => Math.floor(Math.max(0, -edge / cell) / stride) * stride + (stride >> 1);
  const rows = Math.min(world.height, (box.height - top) / cell);
  const columns = Math.min(world.width, (box.width - left) / cell);
  for (let row = first(top); row < rows; row += stride) {
    for (let column = first(left); column < columns; column += stride) {
      yield row * world.width + column;
    }
  }
}

function actionsAt(picture, state) {
  if (!picture || picture.policy[state] < 0 || !Number.isFinite(picture.values[state])) return [];
  if (!picture.ties) return [picture.policy[state]];
  return [...DIRECTIONS.keys()].filter((action) => (picture.ties[state] >> action) & 1);
}

function drawCell(pen, scene, state, changed) {
  const { world, picture, scale, palette } = scene;
  const { cell, context } = pen;
  const [x, y] = pen.centre(state);
  const kind = world.kinds[state];
  const ink = scale.ink(shadeOf(scene, state));
  const roomy = cell >= NUMBERS_FROM;
  Object.assign(context, { strokeStyle: palette.seam, lineWidth: Math.min(cell / 40, 3) });
  context.setLineDash([]);
  context.strokeRect(x - cell / 2, y - cell / 2, cell, cell);
  if (kind === WALL) return;
  if (kind === EXIT) {
    pen.square(state, cell * 0.78, { line: ink, width: Math.max(1.2, cell / 50) });
    if (cell >= 22) pen.text(signed(world.rewards[state]), x, y, 6 + cell / 6, ink, 700);
    return;
  }
  if (changed) {
    const width = Math.max(1.2, cell / 36);
    pen.square(state, cell * 0.92 - width, { line: palette.alarm, width });
  }
  if (kind === PAYING) drawReward(pen, state, ink);
  const actions = actionsAt(picture, state);
  const tail = actions.length > 1 ? 0 : -cell * 0.3;
  const size = roomy
    ? { reach: cell * 0.43, head: 3 + cell * 0.07 }
    : { reach: cell * 0.34, head: cell * (actions.length > 1 ? 0.15 : 0.25), tail };
  context.globalAlpha = actions.length === world.actions.length ? 0.3 : 0.9;
  for (const action of actions) pen.arrow(x, y, action, size, ink);
  context.globalAlpha = 1;
  if (roomy && picture) {
    const number = cellNumber(picture.values[state], scale.largest, cell >= 90 ? 4 : 3);
    pen.text(number, x, y, 6 + cell / 9, ink);
  }
}

function drawReward(pen, state, ink) {
  const { cell, world } = pen;
  const [x, y] = pen.centre(state);
  if (cell < 64) return pen.disc(x + cell * 0.32, y - cell * 0.32, cell * 0.09, { fill: ink });
  pen.text(`◆ ${signed(world.rewards[state])}`, x, y - cell * 0.19, 6 + cell / 18, ink, 700);
}

/** Thinned arrows, and pins on the exits, which might otherwise be smaller than a pixel. */
function drawOverview(pen, box, scene) {
  const { world, picture, scale, palette } = scene;
  pen.context.globalAlpha = 0.65;
  for (const state of visibleStates(pen, box, Math.ceil(THINNED_ARROW_GAP / pen.cell))) {
    const actions = actionsAt(picture, state);
    if (actions.length === 0 || actions.length === world.actions.length) continue;
    const ink = scale.ink(picture.values[state]);
    pen.arrow(...pen.centre(state), actions[0], { reach: 5, head: 4, tail: -5 }, ink);
  }
  pen.context.globalAlpha = 1;
  const exits = [];
  for (let state = -1; exits.length <= MOST_PINS; exits.push(state)) {
    state = world.kinds.indexOf(EXIT, state + 1);
    if (state < 0) break;
  }
  for (const state of exits.length > MOST_PINS ? [] : exits) {
    const fill = `rgb(${scale.colour(world.rewards[state])})`;
    pen.square(state, DETAIL_FROM, { fill, line: palette.ink, width: 1.5 });
  }
}

function drawStart(pen, { palette }, state) {
  const [x, y] = pen.centre(state);
  const inset = pen.cell >= NUMBERS_FROM ? pen.cell * 0.31 : 0;
  const radius = 6 + pen.cell / 20;
  pen.disc(x - inset, y + inset, radius, { fill: palette.ink, line: palette.paper, width: 1.5 });
  Object.assign(pen.context, { font: `700 ${radius * 1.3}px ${FONT}`, fillStyle: palette.paper });
  pen.context.fillText("S", x - inset, y + inset + 0.5);
}

function drawTeleport(pen, { palette }, from, to) {
  const corner = (state) => pen.centre(state).map((part) => part + pen.cell * 0.3);
  const [[x, y], [toX, toY]] = [corner(from), corner(to)];
  const bend = [(x + toX) / 2 + (toY - y) / 12, (y + toY) / 2 - (toX - x) / 12];
  const curve = (path) => {
    path.moveTo(x, y);
    path.quadraticCurveTo(...bend, toX, toY);
  };
  const radius = 2 + pen.cell / 24;
  pen.shape(curve, { line: palette.ink, width: 1.5, dash: [2, 5] });
  pen.disc(x, y, radius, { fill: palette.paper, line: palette.ink, width: 1.5 });
  pen.disc(toX, toY, radius, { fill: palette.ink });
}
