// Edits to a grid world. A world never changes: each edit gives one that shares what it can.

import { counted } from "./format.js";
import { PLAIN, WALL, marksIn, sameCell } from "./world.js";

/** The arrays by cell, and what an unmarked cell holds. A layer with no marks may be null. */
const LAYERS = {
  kinds: { type: Uint8Array, blank: [PLAIN] },
  rewards: { type: Float64Array, blank: [0] },
  teleports: { type: Int32Array, blank: [-1] },
  portals: { type: Int32Array, blank: [-1] },
  oneWay: { type: Int32Array, blank: [-1] }, // the move that it points along
  ice: { type: Float64Array, blank: [NaN, NaN, NaN] }, // its own slip: aside, back and nowhere
  wind: { type: Int32Array, blank: [0, 0] }, // down and right
};
/** The layers that hold the cell which a cell leads to, by the noun for one. */
const LINKS = { teleports: "teleport", portals: "portal" };

export const BLANK = Object.fromEntries(
  Object.entries(LAYERS).map(([name, { blank }]) => [name, blank]),
);

function blankLayer(name, size) {
  const { type, blank } = LAYERS[name];
  return new type(size * blank.length).fill(blank[0]);
}

/** `marks` has, for each layer that it names, what these cells are to hold. */
export function painted(world, cells, marks) {
  const changed = {};
  for (const [name, given] of Object.entries(marks)) {
    const mark = [given].flat();
    const held = (cell, part) => world[name]?.[cell * mark.length + part] ?? BLANK[name][part];
    if (cells.every((cell) => mark.every((it, part) => Object.is(it, held(cell, part))))) continue;
    changed[name] = world[name]?.slice() ?? blankLayer(name, world.size);
    for (const cell of cells) changed[name].set(mark, cell * mark.length);
  }
  if (Object.keys(changed).length === 0) return world;
  return clearOfWalls({ ...world, ...changed });
}

function clearOfWalls(world) {
  const isWall = (cell) => world.kinds[cell] === WALL;
  const starts = world.starts.filter(([cell]) => !isWall(cell));
  const cleared = withStarts(world, starts);
  for (const name of Object.keys(LINKS)) {
    if (world[name]?.some(isWall)) cleared[name] = world[name].map((to) => (isWall(to) ? -1 : to));
  }
  return cleared;
}

/** The starts that are left share the probability of those that are gone. */
function withStarts(world, starts) {
  const left = starts.reduce((total, [, probability]) => total + probability, 0);
  const total = starts.length === world.starts.length ? 1 : left;
  return { ...world, starts: starts.map(([cell, probability]) => [cell, probability / total]) };
}

export function withStartAt(world, cell) {
  const opened = world.kinds[cell] === WALL ? painted(world, [cell], { kinds: PLAIN }) : world;
  return { ...opened, starts: [[cell, 1]] };
}

/** It keeps the top left corner, and has plain floor where it has grown. */
export function resized(world, height, width) {
  const result = { ...world, height, width, size: height * width };
  for (const name of Object.keys(LAYERS).filter((each) => world[each])) {
    const parts = BLANK[name].length;
    result[name] = blankLayer(name, result.size);
    for (let row = 0; row < Math.min(height, world.height); row++) {
      const first = row * world.width * parts;
      const kept = world[name].subarray(first, first + Math.min(width, world.width) * parts);
      result[name].set(kept, row * width * parts);
    }
  }
  const moved = (cell) => (cell < 0 ? -1 : (sameCell(world, cell, result) ?? -1));
  for (const name of Object.keys(LINKS)) result[name] &&= result[name].map(moved);
  const starts = world.starts.map(([cell, probability]) => [moved(cell), probability]);
  return withStarts(
    result,
    starts.filter(([cell]) => cell >= 0),
  );
}

export function sameWorld(one, other) {
  const outline = ({ title, key, size, width, settings, starts }) =>
    JSON.stringify([title, key, size, width, settings, starts]);
  const sameLayer = (name) => {
    if (one[name] === other[name]) return true;
    const [first, second] = [one, other].map((it) => it[name] ?? blankLayer(name, it.size));
    return first.every((mark, at) => Object.is(mark, second[at]));
  };
  return outline(one) === outline(other) && Object.keys(LAYERS).every(sameLayer);
}

/** The starts and links that an edit has removed, in words. Empty if there are none. */
export function casualties(before, after) {
  const starts = before.starts.length - after.starts.length;
  const links = Object.entries(LINKS).map(([name, noun]) => {
    const count = marksIn(before[name]).length - marksIn(after[name]).length;
    return count > 0 && counted(count, noun);
  });
  const start = before.starts.length === 1 ? "the start" : counted(starts, "start");
  return [starts > 0 && start, ...links].filter((words) => words).join(" and ");
}
