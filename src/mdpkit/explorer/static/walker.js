// Play an episode that the library has simulated.

import { brief, counted } from "./format.js";
import { clamp } from "./pacing.js";
import { DIRECTIONS } from "./world.js";

// A move takes less time in a longer walk, so that the whole takes about this many milliseconds.
const WALK_TIME = 9000;
const SLOWEST_MOVE = 420;

export class Walker {
  #began = performance.now();

  constructor(walk) {
    this.walk = walk;
    this.states = [walk.from, ...walk.moves.map((move) => move.to)];
    // An endless walk is watched for its first moves, and not for its outcome.
    this.pace = clamp(WALK_TIME / walk.moves.length, walk.ended ? 4 : 120, SLOWEST_MOVE);
  }

  /** How many moves have been made, the fraction of the one under way included. */
  get progress() {
    return Math.min((performance.now() - this.#began) / this.pace, this.walk.moves.length);
  }

  get done() {
    return this.progress === this.walk.moves.length;
  }

  get story() {
    const made = this.walk.moves.slice(0, Math.floor(this.progress));
    const slips = made.filter((move) => move.slipped).length;
    const ending = this.walk.ended ? "Reached an exit" : "Still no exit";
    const counts = `${counted(made.length, "move")}, ${counted(slips, "slip")}`;
    return `${this.done ? ending : "Walking"}: ${counts}, return ${brief(made.at(-1)?.earned ?? 0)}`;
  }

  draw(pen, palette) {
    const progress = this.progress;
    const made = Math.floor(progress);
    const move = this.walk.moves[made];
    const here = this.#position(pen, made, progress - made);
    const trail = [...this.states.slice(0, made + 1).map((state) => pen.centre(state)), here];
    const trace = (path) => trail.forEach((point) => path.lineTo(...point));
    const radius = Math.max(5, pen.cell * 0.15);
    pen.context.globalAlpha = 0.55;
    pen.shape(trace, { line: palette.alarm, width: clamp(pen.cell / 20, 2, 4) });
    pen.context.globalAlpha = 1;
    for (const [index, { slipped }] of this.walk.moves.slice(0, made).entries()) {
      if (slipped && pen.cell >= 10) pen.disc(...trail[index], radius / 3, { fill: palette.alarm });
    }
    pen.disc(...here, radius, { fill: palette.alarm, line: palette.paper, width: 2 });
    if (!move) return;
    const size = { reach: radius * 0.65, head: radius * 0.6, tail: -radius * 0.5 };
    pen.arrow(...here, move.action, size, palette.paper);
    if (move.slipped && pen.cell >= 40) {
      pen.text("slip!", here[0], here[1] - radius - 10, {
        size: 14,
        colour: palette.alarm,
        weight: 800,
      });
    }
  }

  #position(pen, made, share) {
    const move = this.walk.moves[made];
    const from = pen.centre(this.states[made]);
    if (!move) return from;
    if (move.to === this.states[made]) {
      const [down, right] = DIRECTIONS[move.action];
      const bump = move.slipped ? 0 : Math.sin(Math.PI * share) * pen.cell * 0.3;
      return [from[0] + right * bump, from[1] + down * bump];
    }
    const eased = share * share * (3 - 2 * share);
    return pen.centre(move.to).map((part, axis) => from[axis] + (part - from[axis]) * eased);
  }
}
