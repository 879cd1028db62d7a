// The colours of a canvas: blue above 0 and orange below, which colour-blind eyes tell apart.

import { EXIT, WALL } from "./world.js";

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

/** Maps values to shades. It is fitted to the final values, so that it holds still during play. */
export class Scale {
  constructor(world, picture, palette) {
    this.low = 0;
    this.high = 0;
    this.sign = world.settings.minimize ? -1 : 1;
    // Exits are left out: one large penalty would wash out all the other cells.
    picture?.values.forEach((value, state) => {
      if (picture.policy[state] < 0 || !Number.isFinite(value)) return;
      this.low = Math.min(this.low, value);
      this.high = Math.max(this.high, value);
    });
    this.largest = Math.max(-this.low, this.high) || 1;
    const share = (shade) => 0.5 + (this.sign * (shade - MIDDLE)) / (SHADES - 1);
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

/** The number that a cell is coloured by: an exit's reward, or else its value. */
export function shadeOf({ world, picture }, state) {
  return world.kinds[state] === EXIT ? world.rewards[state] : (picture?.values[state] ?? 0);
}

/** Draw one pixel a cell. */
export function paintHeat(canvas, scene) {
  const { world, scale, palette, loop } = scene;
  const image = new ImageData(world.width, world.height);
  const pixels = image.data.fill(255);
  const put = (state, colour) => {
    pixels[4 * state] = colour[0];
    pixels[4 * state + 1] = colour[1];
    pixels[4 * state + 2] = colour[2];
  };
  const wall = channels(palette.wall);
  for (let state = 0; state < world.size; state++) {
    put(state, world.kinds[state] === WALL ? wall : scale.colour(shadeOf(scene, state)));
  }
  const alarmed = blend([palette.ramp[3], palette.alarm], 0.3);
  for (const state of loop ?? []) if (world.kinds[state] !== WALL) put(state, alarmed);
  Object.assign(canvas, { width: world.width, height: world.height });
  canvas.getContext("2d").putImageData(image, 0, 0);
}
