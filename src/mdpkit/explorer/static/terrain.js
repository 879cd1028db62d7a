// Marks for ice, wind and one-way cells. They keep clear of a cell's number and arrows.

import { DIRECTIONS } from "./world.js";

const MOST_CHEVRONS = 3;

export function drawTerrain(pen, cell, colour) {
  const { world, cell: side } = pen;
  const [x, y] = pen.centre(cell);
  const stroke = { line: colour, width: Math.max(1, side / 50) };
  if (world.ice && !Number.isNaN(world.ice[3 * cell])) {
    drawFlake(pen, x - side * 0.33, y - side * 0.33, stroke);
  }
  const push = world.wind?.subarray(2 * cell, 2 * cell + 2);
  if (push?.some((part) => part)) drawWind(pen, x + side * 0.33, y + side * 0.32, push, stroke);
  if (world.oneWay?.[cell] >= 0) drawGate(pen, x, y, DIRECTIONS[world.oneWay[cell]], stroke);
}

/** Lines through points given as [along, aside] in cells, from (x, y) towards [down, right]. */
function trace(pen, x, y, [down, right], lines, stroke) {
  const [dx, dy] = [right, down].map((part) => (pen.cell * part) / Math.hypot(down, right));
  const at = ([along, aside]) => [x + dx * along - dy * aside, y + dy * along + dx * aside];
  pen.shape((path) => {
    for (const [first, ...rest] of lines) {
      path.moveTo(...at(first));
      for (const point of rest) path.lineTo(...at(point));
    }
  }, stroke);
}

function drawFlake(pen, x, y, stroke) {
  const spokes = [0, 1, 2].map((third) => {
    const tip = [Math.cos, Math.sin].map((part) => 0.09 * part((third * Math.PI) / 3));
    return [tip, tip.map((part) => -part)];
  });
  trace(pen, x, y, [1, 0], spokes, stroke);
}

/** A chevron for each cell of the push. */
function drawWind(pen, x, y, push, stroke) {
  const length = Math.min(Math.max(...push.map(Math.abs)), MOST_CHEVRONS);
  const chevrons = Array.from({ length }, (_, index) => {
    const along = 0.08 * (index - (length - 1) / 2);
    return [-1, 0, 1].map((side) => [along + (side ? -0.035 : 0.035), side * 0.08]);
  });
  trace(pen, x, y, push, chevrons, stroke);
}

/** A barb on each side, as at the mouth of a trap. */
function drawGate(pen, x, y, direction, stroke) {
  const barbs = [-1, 1].map((side) => [
    [-0.25, side * 0.46],
    [0.25, side * 0.46],
    [0.13, side * 0.36],
  ]);
  trace(pen, x, y, direction, barbs, { ...stroke, width: 1.5 * stroke.width });
}
