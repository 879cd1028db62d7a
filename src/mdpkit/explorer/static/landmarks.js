// What a map shows whatever the step: starts, links between cells, fences, names and a table's axes.

import { cellOf, isEditable, isShown, marksIn } from "./world.js";

export const MOST_PINS = 300;
/** Pixels round a table, for its axes. */
export const AXIS_ROOM = 44;

// In any other model, more starts than this would only be clutter.
const MOST_FIXED_STARTS = 4;
const CORNERS_FROM = 42;

export function drawLandmarks(pen, box, { world, palette }) {
  for (const link of marksIn(world.teleports).slice(0, MOST_PINS)) drawLink(pen, palette, ...link);
  // One link for each destination, or a cliff would be lost under them.
  const portals = new Map(
    marksIn(world.portals)
      .map(([from, to]) => [to, from])
      .reverse(),
  );
  for (const [to, from] of [...portals].slice(0, MOST_PINS)) drawLink(pen, palette, from, to);
  for (const cells of world.barriers ?? []) drawBarrier(pen, palette, cells);
  for (const [cell, name] of world.names ?? []) drawName(pen, palette, cell, name);
  const few = isEditable(world) || world.starts.length <= MOST_FIXED_STARTS;
  for (const [state] of few ? world.starts.slice(0, MOST_PINS) : []) {
    if (isShown(world, state)) drawStart(pen, palette, cellOf(world, state));
  }
  if (world.axes) drawAxes(pen, box, palette);
}

function drawStart(pen, palette, cell) {
  // In a table, a disc would cover the action.
  if (pen.world.axes)
    return pen.square(cell, pen.cell, { line: palette.ink, width: 1.5, dash: [2, 3] });
  const [x, y] = pen.centre(cell);
  const inset = pen.cell >= CORNERS_FROM ? pen.cell * 0.31 : 0;
  const radius = 6 + pen.cell / 20;
  pen.disc(x - inset, y + inset, radius, { fill: palette.ink, line: palette.paper, width: 1.5 });
  const style = { size: radius * 1.3, colour: palette.paper, weight: 700, room: 2 * radius };
  pen.text("S", x - inset, y + inset + 0.5, style);
}

function drawBarrier(pen, palette, cells) {
  const [[x, y], [toX, toY]] = cells.map((cell) => pen.centre(cell));
  const end = (turn) => [(x + toX + turn * (toY - y)) / 2, (y + toY + turn * (toX - x)) / 2];
  const trace = (path) => [-1, 1].forEach((turn) => path.lineTo(...end(turn)));
  pen.shape(trace, { line: palette.ink, width: Math.max(2, pen.cell / 16) });
}

function drawName(pen, palette, cell, name) {
  const [x, y] = pen.centre(cell).map((part) => part - pen.cell * 0.32);
  const radius = 4 + pen.cell / 16;
  pen.disc(x, y, radius, { fill: palette.paper, line: palette.ink });
  pen.text(name, x, y + 0.5, { size: radius * 1.3, colour: palette.ink, weight: 700 });
}

function drawLink(pen, palette, from, to) {
  const corner = (cell) => pen.centre(cell).map((part) => part + pen.cell * 0.3);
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

/** They stay at the edges when the table is zoomed. */
function drawAxes(pen, box, palette) {
  const { context, cell, world } = pen;
  const [left, top] = [pen.left, pen.top].map((edge) => Math.max(edge, AXIS_ROOM));
  const right = Math.min(pen.left + cell * world.width, box.width);
  const bottom = Math.min(pen.top + cell * world.height, box.height);
  context.fillStyle = palette.paper;
  context.fillRect(0, 0, box.width, top);
  context.fillRect(0, 0, left, box.height);
  const style = { size: 11, colour: palette.ink, room: 26 };
  const ticks = ({ ticks: names }, origin, edge, gap) =>
    names
      .map((name, at) => [name, origin + (at + 0.5) * cell])
      .filter(([, place], at) => at % Math.ceil(gap / cell) === 0 && place > edge);
  const [rows, columns] = world.axes;
  for (const [name, y] of ticks(rows, pen.top, top, 14)) pen.text(name, left - 15, y, style);
  const wide = { ...style, room: Math.max(cell - 2, 20) };
  for (const [name, x] of ticks(columns, pen.left, left, 22)) pen.text(name, x, top - 9, wide);
  const title = { size: 12, colour: palette.ink, weight: 650, room: 240 };
  pen.text(columns.name, (left + right) / 2, top - 27, title);
  context.save();
  context.rotate(-Math.PI / 2);
  pen.text(rows.name, -(top + bottom) / 2, left - 36, title);
  context.restore();
}
