// A world as worlds.py describes it, and the edits that can be made to it.

export const PLAIN = 0;
export const WALL = 1;
export const EXIT = 2;
export const PAYING = 3;

/** [down, right] for each action, in the library's order. */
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

export const isGrid = (world) => "kinds" in world;
export const rowOf = (world, state) => Math.floor(state / world.width);
export const columnOf = (world, state) => state % world.width;
export const sameShape = (one, other) => one?.size === other?.size && one?.width === other?.width;

export function labelOf(world, state) {
  if (isGrid(world)) return `(${rowOf(world, state)}, ${columnOf(world, state)})`;
  return world.labels?.[state] ?? String(state);
}

/** The states in a square of `side` cells around `state`. */
export function squareAround(world, state, side) {
  const top = rowOf(world, state) - Math.floor(side / 2);
  const left = columnOf(world, state) - Math.floor(side / 2);
  const states = [];
  for (let row = Math.max(top, 0); row < Math.min(top + side, world.height); row++) {
    for (let column = Math.max(left, 0); column < Math.min(left + side, world.width); column++) {
      states.push(row * world.width + column);
    }
  }
  return states;
}

/** The states after `from` on the way to `to`. Each shares a side with the one before it. */
export function lineBetween(world, from, to) {
  const down = rowOf(world, to) - rowOf(world, from);
  const right = columnOf(world, to) - columnOf(world, from);
  const length = Math.abs(down) + Math.abs(right);
  return Array.from({ length }, (_, index) => {
    const rows = Math.round(((index + 1) * Math.abs(down)) / length);
    return from + Math.sign(down) * rows * world.width + Math.sign(right) * (index + 1 - rows);
  });
}

/** Change cells in place, and drop the starts and teleports that they can no longer hold. */
export function paintCells(world, states, kind, reward) {
  for (const state of states) {
    world.kinds[state] = kind;
    world.rewards[state] = reward;
  }
  const painted = new Set(kind === PAYING ? [] : states);
  world.starts = world.starts.filter(([state]) => world.kinds[state] !== WALL);
  world.teleports = world.teleports.filter(
    ([from, to]) => !painted.has(from) && world.kinds[to] !== WALL,
  );
}

export function placeStart(world, state) {
  if (world.kinds[state] === WALL) paintCells(world, [state], PLAIN, 0);
  world.starts = [[state, 1]];
}

/** A copy that keeps the top left corner, and has plain floor where it has grown. */
export function resized(world, height, width) {
  const size = height * width;
  const kinds = new Uint8Array(size);
  const rewards = new Float64Array(size);
  for (let row = 0; row < Math.min(height, world.height); row++) {
    const first = row * world.width;
    const stop = first + Math.min(width, world.width);
    kinds.set(world.kinds.subarray(first, stop), row * width);
    rewards.set(world.rewards.subarray(first, stop), row * width);
  }
  const kept = (state) => rowOf(world, state) < height && columnOf(world, state) < width;
  const moved = (state) => rowOf(world, state) * width + columnOf(world, state);
  const starts = world.starts.filter(([state]) => kept(state));
  return {
    ...world,
    ...{ height, width, size, kinds, rewards },
    starts: starts.map(([state, probability]) => [moved(state), probability]),
    teleports: world.teleports.filter((ends) => ends.every(kept)).map((ends) => ends.map(moved)),
  };
}
