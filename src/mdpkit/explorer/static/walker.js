// Play an episode that the library has simulated.

import { brief, counted } from "./format.js";
import { clamp } from "./pacing.js";
import { DIRECTIONS, cellOf, labelOf } from "./world.js";

// A move takes less time in a longer walk, so that the whole takes at most this many milliseconds.
const WALK_TIME = 9000;
const SLOWEST_MOVE = 420;
// A walk that does not end is watched for its first moves.
const ENDLESS_MOVES = 60;

export class Walker {
  #began = performance.now();

  constructor(walk, world) {
    Object.assign(this, { walk, world });
    this.states = [walk.from, ...walk.moves.map((move) => move.to)];
    this.length = Math.min(walk.moves.length, walk.ended ? Infinity : ENDLESS_MOVES);
    this.pace = Math.min(WALK_TIME / this.length, SLOWEST_MOVE);
    this.stopped = false;
  }

  /** How many moves have been made, the fraction of the one under way included. */
  get progress() {
    return Math.min((performance.now() - this.#began) / this.pace, this.length);
  }

  get done() {
    return this.progress === this.length;
  }

  get state() {
    return this.states[Math.floor(this.progress)];
  }

  stop() {
    this.stopped ||= !this.done;
    this.length = Math.floor(this.progress);
  }

  get story() {
    const { moves, from, ended, earned } = this.walk;
    const made = moves.slice(0, Math.floor(this.progress));
    const slips =
      moves[0]?.slipped === null ? [] : [counted(made.filter((it) => it.slipped).length, "slip")];
    const sum = brief(moves.length ? (made.at(-1)?.earned ?? 0) : earned, 6);
    const counts = [counted(made.length, "move"), ...slips, `discounted return ${sum}`].join(", ");
    const ending = ended ? "reached an exit" : `no exit in ${counted(moves.length, "move")}. Shown`;
    const status = this.stopped ? "stopped" : this.done ? ending : "walking";
    return `From ${labelOf(this.world, from)}, ${status}: ${counts}`;
  }

  draw(pen, palette) {
    const progress = this.progress;
    const made = Math.floor(progress);
    const move = made < this.length && this.walk.moves[made];
    const trail = trailOf(pen, this.states.slice(0, made + (move ? 2 : 1)));
    if (move) trail.push(this.#between(pen, trail.at(-2), trail.pop(), move, progress - made));
    const here = trail.at(-1);
    const radius = Math.max(5, pen.cell * 0.11);
    drawTrail(pen, trail, palette);
    for (const [index, { slipped }] of this.walk.moves.slice(0, made).entries()) {
      if (slipped && pen.cell >= 10) pen.disc(...trail[index], radius / 2, { fill: palette.alarm });
    }
    pen.disc(...here, radius, { fill: palette.alarm, line: palette.paper, width: 2 });
    const way = move ? this.world.directions[move.action] : -1;
    const size = { reach: radius * 0.7, head: radius * 0.65, tail: -radius * 0.55 };
    if (way >= 0) pen.arrow(...here, way, size, palette.paper);
  }

  #between(pen, from, to, move, share) {
    if (String(from) === String(to)) {
      const [down, right] = DIRECTIONS[this.world.directions[move.action]] ?? [0, 0];
      const bump = move.slipped ? 0 : Math.sin(Math.PI * share) * pen.cell * 0.08;
      return [from[0] + right * bump, from[1] + down * bump];
    }
    const eased = share * share * (3 - 2 * share);
    return to.map((part, axis) => from[axis] + (part - from[axis]) * eased);
  }
}

/** A point for each state. One that is not on the map has that of the state before. */
export function trailOf(pen, states) {
  let cell = 0;
  return Array.from(states, (state) => {
    if (cellOf(pen.world, state) >= 0) cell = cellOf(pen.world, state);
    return pen.aside(cell);
  });
}

export function drawTrail(pen, trail, palette) {
  const trace = (path) => trail.forEach((point) => path.lineTo(...point));
  const width = clamp(pen.cell / 30, 2, 3);
  pen.context.globalAlpha = 0.8;
  pen.shape(trace, { line: palette.paper, width: width + 2 });
  pen.shape(trace, { line: palette.alarm, width });
  pen.context.globalAlpha = 1;
}
