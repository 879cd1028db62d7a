// Draw a grid, in as much detail as its cells have room for.

import { shadeOf } from "./colours.js";
import { cellNumber, signed } from "./format.js";
import { Pen, freshContext } from "./pen.js";
import { DIRECTIONS, EXIT, PAYING, WALL } from "./world.js";

// From these sizes in pixels, cells get their own arrows, exits a label, cells a value, and a reward.
const DETAIL_FROM = 10;
const LABELS_FROM = 22;
const NUMBERS_FROM = 42;
const ROOMY_FROM = 64;
const THINNED_ARROW_GAP = 24;
const MOST_PINS = 300;

export function drawGrid(pen, box, scene, heat) {
  const { context, world, cell, left, top } = pen;
  context.imageSmoothingEnabled = cell * devicePixelRatio < 1;
  context.drawImage(heat, left, top, cell * world.width, cell * world.height);
  if (cell >= DETAIL_FROM) {
    const marks = { changed: new Set(scene.picture?.changed), stampArrows: arrowStamper(pen) };
    drawSeams(pen, box, scene.palette.seam);
    for (const state of visibleStates(pen, box, 1)) drawCell(pen, scene, state, marks);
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

/** A bit for each action to show at `state`. */
function actionBits(picture, state) {
  if (!picture || picture.policy[state] < 0 || !Number.isFinite(picture.values[state])) return 0;
  return picture.ties?.[state] ?? 1 << picture.policy[state];
}

function drawSeams({ context, world, cell, left, top }, box, colour) {
  const width = Math.min(cell / 40, 3);
  context.fillStyle = colour;
  for (let row = 1; row < world.height; row++) {
    context.fillRect(0, top + row * cell - width / 2, box.width, width);
  }
  for (let column = 1; column < world.width; column++) {
    context.fillRect(left + column * cell - width / 2, 0, width, box.height);
  }
}

/** Each set of arrows is drawn once and then copied, which is far quicker than tracing them all. */
function arrowStamper(pen) {
  const { cell, context, world } = pen;
  const stamps = new Map();
  const side = Math.ceil(cell);

  function carve(bits, ink) {
    const stamp = document.createElement("canvas");
    const carver = new Pen(freshContext(stamp, { width: side, height: side }));
    const actions = [...DIRECTIONS.keys()].filter((action) => (bits >> action) & 1);
    const tied = actions.length > 1;
    const size =
      cell >= NUMBERS_FROM
        ? { reach: cell * 0.45, head: 2 + cell * 0.075 }
        : { reach: cell * 0.34, head: cell * (tied ? 0.15 : 0.25), tail: tied ? 0 : -cell * 0.3 };
    carver.context.globalAlpha = actions.length === world.settings.moves ? 0.3 : 0.9;
    for (const action of actions) carver.arrow(side / 2, side / 2, action, size, ink);
    return stamp;
  }

  const snapped = (centre) => Math.round((centre - side / 2) * devicePixelRatio) / devicePixelRatio;
  return (x, y, bits, ink) => {
    const key = bits + ink;
    if (!stamps.has(key)) stamps.set(key, carve(bits, ink));
    context.drawImage(stamps.get(key), snapped(x), snapped(y), side, side);
  };
}

function drawCell(pen, scene, state, { changed, stampArrows }) {
  const { world, picture, scale, palette } = scene;
  const { cell } = pen;
  const kind = world.kinds[state];
  if (kind === WALL) return;
  const [x, y] = pen.centre(state);
  const colour = scale.ink(shadeOf(scene, state));
  if (kind === EXIT) {
    pen.square(state, cell * 0.78, { line: colour, width: Math.max(1.2, cell / 50) });
    const style = { size: 6 + cell / 6, colour, weight: 700 };
    if (cell >= LABELS_FROM) pen.text(signed(world.rewards[state]), x, y, style);
    return;
  }
  if (changed.has(state)) {
    const width = Math.max(1.2, cell / 36);
    pen.square(state, cell * 0.95 - width, { line: palette.alarm, width });
  }
  if (kind === PAYING) drawReward(pen, state, colour);
  const bits = actionBits(picture, state);
  if (bits) stampArrows(x, y, bits, colour);
  if (cell >= NUMBERS_FROM && picture) {
    const digits = cell >= 100 ? 4 : cell >= ROOMY_FROM ? 3 : 2;
    const number = cellNumber(picture.values[state], scale.largest, digits);
    pen.text(number, x, y, { size: 6 + cell / 10, colour });
  }
}

function drawReward(pen, state, colour) {
  const { cell, world } = pen;
  const [x, y] = pen.centre(state);
  const style = { size: 6 + cell / 18, colour, weight: 700 };
  if (cell >= ROOMY_FROM) pen.text(`◆ ${signed(world.rewards[state])}`, x, y - cell * 0.2, style);
  else pen.text("◆", x + cell * 0.32, y - cell * 0.3, { ...style, size: 4 + cell / 6 });
}

/** Thinned arrows, and pins on the exits, which might otherwise be smaller than a pixel. */
function drawOverview(pen, box, scene) {
  const { world, picture, scale, palette } = scene;
  pen.context.globalAlpha = 0.65;
  for (const state of visibleStates(pen, box, Math.ceil(THINNED_ARROW_GAP / pen.cell))) {
    const bits = actionBits(picture, state);
    if (bits === 0 || bits === 2 ** world.settings.moves - 1) continue;
    const ink = scale.ink(picture.values[state]);
    pen.arrow(...pen.centre(state), picture.policy[state], { reach: 5, head: 4, tail: -5 }, ink);
  }
  pen.context.globalAlpha = 1;
  const exits = [];
  for (let state = -1; exits.length <= MOST_PINS; exits.push(state)) {
    state = world.kinds.indexOf(EXIT, state + 1);
    if (state < 0) break;
  }
  for (const state of exits.length > MOST_PINS ? [] : exits) {
    const fill = `rgb(${scale.colour(world.rewards[state])})`;
    pen.square(state, DETAIL_FROM, { line: palette.paper, width: 4 });
    pen.square(state, DETAIL_FROM, { fill, line: palette.ink, width: 1.5 });
  }
}

function drawStart(pen, { palette }, state) {
  const [x, y] = pen.centre(state);
  const inset = pen.cell >= NUMBERS_FROM ? pen.cell * 0.31 : 0;
  const radius = 6 + pen.cell / 20;
  pen.disc(x - inset, y + inset, radius, { fill: palette.ink, line: palette.paper, width: 1.5 });
  const style = { size: radius * 1.3, colour: palette.paper, weight: 700, room: 2 * radius };
  pen.text("S", x - inset, y + inset + 0.5, style);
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
