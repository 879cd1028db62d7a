// The colours of a canvas: blue above 0 and orange below, which colour-blind eyes tell apart.

import { brief } from "./format.js";
import { WALL, cellOf, isPassedThrough, isShown, stateIn } from "./world.js";

export const PALETTES = {
  light: {
    ramp: ["#9a3a0c", "#e8802f", "#fbcf9a", "#f6f5f1", "#b9e2e0", "#58aed0", "#1f5aa8"],
    wall: "#39414f",
    seam: "#ffffff",
    ink: "#172033",
    paper: "#ffffff",
    alarm: "#c81e5b",
  },
  dark: {
    ramp: ["#f5a35c", "#b5581d", "#5c3622", "#232833", "#1c4a66", "#2b82b8", "#86d0ea"],
    wall: "#737d8f",
    seam: "#14181f",
    ink: "#eef1f6",
    paper: "#14181f",
    alarm: "#ff7aa8",
  },
};

const SHADES = 257;
const MIDDLE = (SHADES - 1) / 2;

const channels = (hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));

function blend(stops, share) {
  const place = share * (stops.length - 1);
  const index = Math.min(Math.floor(place), stops.length - 2);
  const [from, to] = [stops[index], stops[index + 1]].map(channels);
  return from.map((channel, at) => Math.round(channel + (to[at] - channel) * (place - index)));
}

/** Maps numbers to shades. With a `sign` of -1, lower is better. */
class Scale {
  constructor([low, high], sign, palette) {
    Object.assign(this, { low, high, sign });
    this.ends = [low, high].map((end) => brief(end, 3));
    this.largest = Math.max(-low, high) || 1;
    const share = (shade) => 0.5 + (sign * (shade - MIDDLE)) / (SHADES - 1);
    this.shades = Array.from({ length: SHADES }, (_, shade) => blend(palette.ramp, share(shade)));
  }

  colour(value) {
    const share = Math.max(-1, Math.min(1, value / this.largest)) || 0;
    return this.shades[Math.round(MIDDLE * (1 + share))];
  }

  /** A colour that can be read on top of that of `value`. */
  ink(value) {
    const [red, green, blue] = this.colour(value);
    return 0.299 * red + 0.587 * green + 0.114 * blue > 128 ? "#131a29" : "#ffffff";
  }

  get gradient() {
    const at = (index) => `rgb(${this.colour(this.low + ((this.high - this.low) * index) / 12)})`;
    return `linear-gradient(to right, ${Array.from({ length: 13 }, (_, index) => at(index))})`;
  }
}

export const numbersOf = (picture) => picture.visits ?? picture.values;

const middleAction = (world) => (world.actions.length - 1) / 2;

const ranges = new WeakMap();

function rangeOf(picture) {
  if (!ranges.has(picture)) {
    let [low, high] = [0, 0];
    numbersOf(picture).forEach((number, state) => {
      // Exits are left out: one large penalty would wash out all the other cells.
      if ((picture.policy[state] < 0 && !picture.visits) || !Number.isFinite(number)) return;
      low = Math.min(low, number);
      high = Math.max(high, number);
    });
    ranges.set(picture, [low, high]);
  }
  return ranges.get(picture);
}

/** One scale for all the lanes. That of values fits the last step, and so holds still in play. */
export function scaleFor(world, lanes, palette) {
  if (lanes.some(({ picture }) => picture?.byAction)) {
    const scale = new Scale([-middleAction(world), middleAction(world)], 1, palette);
    return Object.assign(scale, { ends: [world.actions[0], world.actions.at(-1)] });
  }
  const counting = lanes.some(({ picture }) => picture?.visits);
  const fitted = lanes.map(({ picture, solve }) => picture && (counting ? picture : solve.end));
  const ends = [0, ...fitted.filter((picture) => picture).flatMap(rangeOf)];
  const sign = world.settings.minimize && !counting ? -1 : 1;
  return new Scale([Math.min(...ends), Math.max(...ends)], sign, palette);
}

/** The number that a cell is coloured by: its action or visits, the reward of an exit or a portal, or else its value. */
export function shadeOf({ world, picture }, cell) {
  if (picture?.byAction) {
    const action = picture.policy[stateIn(world, cell)];
    return action < 0 ? 0 : action - middleAction(world);
  }
  const paying = isPassedThrough(world, cell) && world.rewards && !picture?.visits;
  if (paying) return world.rewards[cell];
  return picture ? numbersOf(picture)[stateIn(world, cell)] : 0;
}

/** Draw one pixel a cell. */
export function paintHeat(canvas, scene) {
  const { world, scale, palette, loop } = scene;
  const image = new ImageData(world.width, world.height);
  const pixels = image.data.fill(255);
  const put = (cell, colour) => {
    pixels[4 * cell] = colour[0];
    pixels[4 * cell + 1] = colour[1];
    pixels[4 * cell + 2] = colour[2];
  };
  const wall = channels(palette.wall);
  for (let cell = 0; cell < world.size; cell++) {
    put(cell, world.kinds[cell] === WALL ? wall : scale.colour(shadeOf(scene, cell)));
  }
  const alarmed = blend([palette.ramp[3], palette.alarm], 0.3);
  for (const state of loop ?? []) {
    const cell = cellOf(world, state);
    if (isShown(world, state) && world.kinds[cell] !== WALL) put(cell, alarmed);
  }
  Object.assign(canvas, { width: world.width, height: world.height });
  canvas.getContext("2d").putImageData(image, 0, 0);
}
