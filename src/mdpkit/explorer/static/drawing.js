// Draw a map, in as much detail as its cells have room for.

import { numbersOf, shadeOf } from "./colours.js";
import { numbering } from "./digits.js";
import { exact, signedExactly } from "./format.js";
import { MOST_PINS, drawLandmarks } from "./landmarks.js";
import { Pen, freshContext } from "./pen.js";
import { drawTerrain } from "./terrain.js";
import { drawWedges } from "./wedges.js";
import { EXIT, PAYING, WALL, actionCount, isPassedThrough, stateIn } from "./world.js";

// From these sizes in pixels, cells get their own arrows, words, a value, and a reward.
const DETAIL_FROM = 10;
const LABELS_FROM = 14;
const NUMBERS_FROM = 42;
const ROOMY_FROM = 64;
const THINNED_ARROW_GAP = 24;

/** Returns what a reader must be told about its numbers, if anything. */
export function drawGrid(pen, box, scene, heat) {
  const { context, world, cell, left, top } = pen;
  context.imageSmoothingEnabled = cell * devicePixelRatio < 1;
  context.drawImage(heat, left, top, cell * world.width, cell * world.height);
  let numbers = null;
  if (cell >= DETAIL_FROM) {
    const cells = [...visibleCells(pen, box, 1)].filter((it) => world.kinds[it] !== WALL);
    const wedged = scene.picture?.q;
    if (wedged) numbers = drawWedges(pen, scene, cells);
    else if (cell >= NUMBERS_FROM && scene.picture && !scene.picture.byAction)
      numbers = cellNumbering(pen, scene, cells);
    drawSeams(pen, box, scene.palette.seam);
    const marks = { changed: new Set(scene.picture?.changed), stampArrows: arrowStamper(pen) };
    for (const each of cells) drawCell(pen, scene, each, { ...marks, numbers: !wedged && numbers });
  } else {
    drawOverview(pen, box, scene);
  }
  drawLandmarks(pen, box, scene);
  const naming = cell >= LABELS_FROM && world.directions.includes(-1) && !scene.picture?.q;
  const notes = [
    numbers?.base && `Add ${exact(numbers.base)} to each number.`,
    naming && `In bold: ${world.actionName}.`,
  ];
  return notes.filter((note) => note).join(" ");
}

function* visibleCells({ world, cell, left, top }, box, stride) {
  const first = (edge) => Math.floor(Math.max(0, -edge / cell) / stride) * stride + (stride >> 1);
  const rows = Math.min(world.height, (box.height - top) / cell);
  const columns = Math.min(world.width, (box.width - left) / cell);
  for (let row = first(top); row < rows; row += stride) {
    for (let column = first(left); column < columns; column += stride) {
      yield row * world.width + column;
    }
  }
}

function cellNumbering(pen, { world, picture, scale }, cells) {
  const numbered = cells.filter((cell) => picture.visits || !isPassedThrough(world, cell));
  const numbers = new Map(numbered.map((it) => [it, numbersOf(picture)[stateIn(world, it)]]));
  const pairs = [...numbers].flatMap(([cell, number]) =>
    [1, world.width].map((gap) => [number, numbers.get(cell + gap)]),
  );
  const digits = pen.cell >= 100 ? 4 : pen.cell >= ROOMY_FROM ? 3 : 2;
  const room = pen.characters(pen.room);
  // Rare visits need not be told apart.
  const told = picture.visits ? [] : pairs;
  return numbering([...numbers.values()], told, { largest: scale.largest, digits, room });
}

/** The actions to show at `state`. */
function actionsAt(picture, state) {
  const action = picture?.policy[state] ?? -1;
  if (action < 0 || !Number.isFinite(picture.values[state])) return [];
  const bits = picture.ties?.[state];
  return bits ? [0, 1, 2, 3, 4, 5, 6, 7].filter((each) => (bits >> each) & 1) : [action];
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

  function carve(actions, ink) {
    const stamp = document.createElement("canvas");
    const carver = new Pen(freshContext(stamp, { width: side, height: side }));
    const tied = actions.length > 1;
    const size =
      cell >= NUMBERS_FROM
        ? { reach: cell * 0.46, head: 2 + cell * 0.07 }
        : { reach: cell * 0.34, head: cell * (tied ? 0.15 : 0.25), tail: tied ? 0 : -cell * 0.3 };
    carver.context.globalAlpha = actions.length === actionCount(world) ? 0.3 : 0.9;
    const ways = actions.map((action) => world.directions[action]).filter((way) => way >= 0);
    for (const way of ways) carver.arrow(side / 2, side / 2, way, size, ink);
    return stamp;
  }

  const snapped = (centre) => Math.round((centre - side / 2) * devicePixelRatio) / devicePixelRatio;
  return (x, y, actions, ink) => {
    const key = actions + ink;
    if (!stamps.has(key)) stamps.set(key, carve(actions, ink));
    context.drawImage(stamps.get(key), snapped(x), snapped(y), side, side);
  };
}

function drawCell(pen, scene, cell, { changed, stampArrows, numbers }) {
  const { world, picture, scale, palette } = scene;
  const [kind, state, side] = [world.kinds[cell], stateIn(world, cell), pen.cell];
  const [x, y] = pen.centre(cell);
  const colour = scale.ink(shadeOf(scene, cell));
  if (changed.has(state)) {
    const width = Math.max(1.5, side / 36);
    pen.square(cell, side * 0.95 - width, { line: palette.alarm, width });
  }
  drawTerrain(pen, cell, colour);
  const counted = Boolean(picture?.visits && numbers);
  if (isPassedThrough(world, cell)) {
    const frame = { line: colour, width: Math.max(1.2, side / 50) };
    pen.square(cell, side * 0.78, kind === EXIT ? frame : { ...frame, dash: [side / 12] });
    const style = { size: 6 + side / 6, colour, weight: 700, room: side * 0.7 };
    const pays = signedExactly(world.rewards?.[cell] ?? picture?.values[state] ?? 0);
    if (!counted && side >= LABELS_FROM * 1.5) pen.text(pays, x, y, style);
    if (!counted || kind !== EXIT) return;
  }
  if (picture?.q) return;
  if (kind === PAYING || (kind === EXIT && world.rewards)) drawReward(pen, cell, colour);
  const actions = actionsAt(picture, state);
  if (actions.some((action) => world.directions[action] >= 0)) stampArrows(x, y, actions, colour);
  if (actions.length && world.directions[picture.policy[state]] < 0 && side >= LABELS_FROM) {
    const size = numbers ? 6 + side / 9 : 3 + side * 0.33;
    const style = { size, colour, weight: 700, room: side * 0.86 };
    pen.text(world.actions[picture.policy[state]], x, numbers ? y + side * 0.26 : y, style);
  }
  const number = numbers && numbersOf(picture)[state];
  if (numbers && (number || !counted)) {
    const size = pen.sizeFor(numbers.length, pen.room, 6 + side / 10);
    pen.text(numbers.text(number), x, y, { size, colour });
  }
}

function drawReward(pen, cell, colour) {
  const { cell: side, world } = pen;
  const [x, y] = pen.centre(cell);
  const style = { size: 6 + side / 18, colour, weight: 700 };
  const text = `◆ ${signedExactly(world.rewards[cell])}`;
  if (side >= ROOMY_FROM) pen.text(text, x, y - side * 0.2, style);
  else pen.text("◆", x + side * 0.32, y - side * 0.3, { ...style, size: 4 + side / 6 });
}

/** Thinned arrows, and pins on the exits, which might otherwise be smaller than a pixel. */
function drawOverview(pen, box, scene) {
  const { world, picture, scale, palette } = scene;
  pen.context.globalAlpha = 0.65;
  for (const cell of visibleCells(pen, box, Math.ceil(THINNED_ARROW_GAP / pen.cell))) {
    const state = stateIn(world, cell);
    const way = world.directions[picture?.policy[state]];
    if ([0, actionCount(world)].includes(actionsAt(picture, state).length) || way < 0) continue;
    const ink = scale.ink(shadeOf(scene, cell));
    pen.arrow(...pen.centre(cell), way, { reach: 5, head: 4, tail: -5 }, ink);
  }
  pen.context.globalAlpha = 1;
  const exits = [];
  for (let cell = -1; exits.length <= MOST_PINS; exits.push(cell)) {
    cell = world.kinds.indexOf(EXIT, cell + 1);
    if (cell < 0) break;
  }
  for (const cell of exits.length > MOST_PINS ? [] : exits) {
    const fill = `rgb(${scale.colour(shadeOf(scene, cell))})`;
    pen.square(cell, DETAIL_FROM, { line: palette.paper, width: 4 });
    pen.square(cell, DETAIL_FROM, { fill, line: palette.ink, width: 1.5 });
  }
}
