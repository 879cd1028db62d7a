// The view of Q-values: a cell has a wedge for each move, with the best in bold.

import { areTied, numbering } from "./digits.js";
import { DIRECTIONS, actionCount, isPassedThrough, stateIn } from "./world.js";

// The size of a cell in pixels from which wedges have numbers, by how many ways there are.
const NUMBERS_FROM = { 4: 54, 8: 110 };

/** Returns the numbering that it used, if there was room for one. */
export function drawWedges(pen, { world, picture, scale, palette }, cells) {
  const count = actionCount(world);
  const moves = world.directions
    .slice(0, count)
    .flatMap((way, action) => (way < 0 ? [] : [{ way, action }]));
  const ways = moves.some(({ way }) => way >= 4) ? 8 : 4;
  const wedges = cells
    .filter((cell) => !isPassedThrough(world, cell))
    .flatMap((cell) => {
      const own = picture.q.subarray(stateIn(world, cell) * count).subarray(0, count);
      const best = world.settings.minimize ? Math.min(...own) : Math.max(...own);
      const all = moves.map(({ way, action }) => ({ cell, way, best, worth: own[action] }));
      return all.filter(({ worth }) => Number.isFinite(worth));
    });
  const room = pen.cell * (ways === 4 ? 0.42 : 0.28);
  const numbers =
    pen.cell >= NUMBERS_FROM[ways] &&
    numbering(
      wedges.map(({ worth }) => worth),
      wedges.map(({ worth, best }) => [worth, best]),
      { largest: scale.largest, digits: pen.cell >= 110 ? 3 : 2, room: pen.characters(room) },
    );
  for (const { cell, way, worth } of wedges) {
    const corners = outline(pen, cell, way, ways);
    const style = { fill: `rgb(${scale.colour(worth)})`, line: palette.seam, width: 0.6 };
    pen.shape((path) => corners.forEach((corner) => path.lineTo(...corner)), style);
  }
  for (const { cell, way, worth, best } of wedges) {
    const [[x, y], [down, right]] = [pen.centre(cell), DIRECTIONS[way]];
    const [colour, leads] = [scale.ink(worth), areTied(worth, best)];
    // Beside a number, a small arrow would pass for a minus sign.
    const arrow = { reach: pen.cell * 0.42, head: Math.max(2.5, pen.cell * 0.14) };
    if (leads && !numbers) pen.arrow(x, y, way, arrow, colour);
    if (!numbers) continue;
    const size = pen.sizeFor(numbers.length, room, 6 + pen.cell / 16);
    const out = pen.cell * (ways === 4 && right ? 0.28 : 0.34);
    const style = { size, colour, room, weight: leads ? 800 : 400 };
    pen.text(numbers.text(worth), x + right * out, y + down * out, style);
  }
  return numbers;
}

function outline(pen, cell, way, ways) {
  const [x, y] = pen.centre(cell);
  const edge = (turn) => {
    const angle = Math.atan2(...DIRECTIONS[way]) + (turn * Math.PI) / ways;
    const [across, down] = [Math.cos(angle), Math.sin(angle)];
    const reach = pen.cell / 2 / Math.max(Math.abs(across), Math.abs(down));
    return [x + across * reach, y + down * reach];
  };
  return [[x, y], edge(-1), edge(0), edge(1), [x, y]];
}
