// For a model that has no map: each state's value and action, in state order.

import { numbersOf } from "./colours.js";
import { html } from "./dom.js";
import { brief } from "./format.js";
import { clamp } from "./pacing.js";
import { boxOf, freshContext } from "./pen.js";
import { numbersName } from "./steps.js";
import { labelOf } from "./world.js";

const GUTTER = { left: 76, right: 20, top: 24, between: 40, bottom: 40 };

export class Profile {
  #scene = null;

  constructor(viewer) {
    this.viewer = viewer;
    this.element = html("canvas", {
      tabindex: 0,
      role: "application",
      "aria-label": "Values and actions by state. The left and right keys choose a state.",
      onpointerdown: (event) => this.#choose(this.#stateAt(event.offsetX)),
      onkeydown: (event) => {
        const change = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
        if (change) this.#choose((viewer.selected ?? -change) + change);
      },
    });
    new ResizeObserver(() => this.redraw()).observe(this.element);
  }

  show(scene) {
    this.#scene = scene;
    this.redraw();
  }

  redraw() {
    // A canvas that is hidden, or has been replaced, has no width.
    if (!this.#scene?.picture || this.#slot <= 0) return;
    const { world, picture, scale, palette } = this.#scene;
    const box = boxOf(this.element);
    const context = freshContext(this.element, box);
    const room = box.height - GUTTER.top - GUTTER.between - GUTTER.bottom;
    const finite = numbersOf(picture).filter(Number.isFinite);
    const low = finite.reduce((least, value) => Math.min(least, value), scale.low);
    const high = finite.reduce((most, value) => Math.max(most, value), scale.high);
    const values = { top: GUTTER.top, height: room * 0.62, low, high: high > low ? high : low + 1 };
    const actions = {
      top: GUTTER.top + values.height + GUTTER.between,
      height: room * 0.38,
      low: 0,
      high: Math.max(world.actions.length - 1, 1),
    };
    Object.assign(context, { font: "12px system-ui, sans-serif", textBaseline: "middle" });
    this.#axes(context, values, numbersName(world, picture), (at) => brief(at, 4));
    this.#axes(context, actions, "Action", (at) => world.actions[at]);

    const width = Math.max(this.#slot * 0.85, 1);
    const dot = clamp(this.#slot * 0.7, 2, 8);
    const changed = new Set(picture.changed);
    const zero = heightIn(values, 0);
    numbersOf(picture).forEach((value, state) => {
      const x = this.#across(state);
      context.fillStyle = palette.ramp[value * scale.sign < 0 ? 1 : 5];
      context.fillRect(x - width / 2, zero, width, heightIn(values, value) - zero);
      if (picture.policy[state] < 0) return;
      const side = changed.has(state) ? dot + 3 : dot;
      context.fillStyle = changed.has(state) ? palette.alarm : palette.ink;
      context.fillRect(
        x - side / 2,
        heightIn(actions, picture.policy[state]) - side / 2,
        side,
        side,
      );
    });
    this.#stateLabels(context, box);
    if (this.viewer.selected === null) return;
    context.fillStyle = palette.ink;
    context.fillRect(this.#across(this.viewer.selected) - 1, GUTTER.top, 2, room + GUTTER.between);
  }

  get #slot() {
    return (this.element.clientWidth - GUTTER.left - GUTTER.right) / this.viewer.world.size;
  }

  #across(state) {
    return GUTTER.left + (state + 0.5) * this.#slot;
  }

  #stateAt(x) {
    return Math.floor((x - GUTTER.left) / this.#slot);
  }

  #choose(state) {
    this.viewer.select(clamp(state, 0, this.viewer.world.size - 1), this);
  }

  #axes(context, band, title, name) {
    Object.assign(context, { fillStyle: this.#scene.palette.ink, textAlign: "left" });
    context.fillText(title, GUTTER.left, band.top - 14);
    context.textAlign = "right";
    for (const at of [band.low, (band.low + band.high) / 2, band.high]) {
      if (name(at) === undefined) continue;
      context.fillText(name(at), GUTTER.left - 8, heightIn(band, at), GUTTER.left - 12);
      context.globalAlpha = 0.15;
      context.fillRect(GUTTER.left, heightIn(band, at), this.#slot * this.viewer.world.size, 1);
      context.globalAlpha = 1;
    }
  }

  #stateLabels(context, box) {
    const { world, palette } = this.#scene;
    const stride = Math.ceil(90 / this.#slot);
    Object.assign(context, { fillStyle: palette.ink, textAlign: "center" });
    for (let state = 0; state < world.size; state += stride) {
      context.fillText(labelOf(world, state), this.#across(state), box.height - 22, 84);
    }
  }
}

function heightIn({ top, height, low, high }, number) {
  return top + height * (1 - (clamp(number, low, high) - low) / (high - low));
}
