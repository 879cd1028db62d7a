// A world as worlds.py or maps.py describes it. Arrays from a solve are by state, and those of a
// map by cell. In a grid world the two are numbered alike.

export const PLAIN = 0;
export const WALL = 1;
export const EXIT = 2;
export const PAYING = 3;

/** [down, right] for each move, in the library's order. */
export const DIRECTIONS = [
  [-1, 0],
  [1, 0],
  [0, -1],
  [0, 1],
  [-1, -1],
  [-1, 1],
  [1, -1],
  [1, 1],
];

export const hasMap = (world) => "width" in world;
export const isEditable = (world) => hasMap(world) && !("slices" in world);
export const hasMoves = (world) => hasMap(world) && world.directions.some((way) => way >= 0);
export const actionCount = (world) => world.settings.moves ?? world.actions.length;
export const rowOf = (world, cell) => Math.floor(cell / world.width);
export const columnOf = (world, cell) => cell % world.width;

/** The state that a cell shows, or -1. */
export const stateIn = (world, cell) => world.states?.[cell] ?? cell;
/** The cell of a state in whichever slice has it, or -1. */
export const cellOf = (world, state) => world.places?.[state] ?? state;
export const isShown = (world, state) =>
  cellOf(world, state) >= 0 && stateIn(world, cellOf(world, state)) === state;

/** Whether an agent that steps into a cell goes no further from it, as at an exit or a portal. */
export const isPassedThrough = (world, cell) =>
  world.kinds[cell] === EXIT || world.portals?.[cell] >= 0 || Boolean(world.vacant?.[cell]);

/** The world with one of its slices on the map. */
export const sliced = (world, at) => (world.slices ? { ...world, ...world.slices[at] } : world);

export const sameShape = (one, other) =>
  ["size", "width", "key"].every((name) => one?.[name] === other?.[name]);

export function labelOf(world, state) {
  if (isEditable(world)) return `(${rowOf(world, state)}, ${columnOf(world, state)})`;
  return world.labels?.[state] ?? String(state);
}

/** The cell of `other` that has the same row and column, or null. */
export function sameCell(world, cell, other) {
  if (cell === null) return null;
  const [row, column] = [rowOf(world, cell), columnOf(world, cell)];
  return row < other.height && column < other.width ? row * other.width + column : null;
}

/** The cells in a square of `side` around `cell`. */
export function squareAround(world, cell, side) {
  const top = rowOf(world, cell) - Math.floor(side / 2);
  const left = columnOf(world, cell) - Math.floor(side / 2);
  const cells = [];
  for (let row = Math.max(top, 0); row < Math.min(top + side, world.height); row++) {
    for (let column = Math.max(left, 0); column < Math.min(left + side, world.width); column++) {
      cells.push(row * world.width + column);
    }
  }
  return cells;
}

/** The cells after `from` on the way to `to`. Each shares a side with the one before it. */
export function lineBetween(world, from, to) {
  const down = rowOf(world, to) - rowOf(world, from);
  const right = columnOf(world, to) - columnOf(world, from);
  const length = Math.abs(down) + Math.abs(right);
  return Array.from({ length }, (_, index) => {
    const rows = Math.round(((index + 1) * Math.abs(down)) / length);
    return from + Math.sign(down) * rows * world.width + Math.sign(right) * (index + 1 - rows);
  });
}

/** Each [cell, mark] of a layer in which -1 stands for no mark. */
export function marksIn(layer) {
  const marks = [];
  layer?.forEach((mark, cell) => mark >= 0 && marks.push([cell, mark]));
  return marks;
}
