// The change and the proven bound at each step, on a log scale.

import { fill, html, panel, svg } from "./dom.js";
import { brief } from "./format.js";
import { clamp } from "./pacing.js";

const CHART = { width: 320, height: 160, left: 40, right: 308, top: 8, bottom: 138 };
const MOST_DOTTED_STEPS = 30;

const plottable = (number) => number > 0 && number < Infinity;

/** A gap of 1, 2 or 5 times a power of ten, which cuts `span` into at most `most` parts. */
function tickGap(span, most) {
  const power = 10 ** Math.max(0, Math.floor(Math.log10(span / most)));
  return power * [1, 2, 5, 10].find((factor) => factor * power * most >= span);
}

function multiples(gap, low, high) {
  const first = Math.ceil(low / gap);
  const length = Math.floor(high / gap) - first + 1;
  return Array.from({ length }, (_, index) => (first + index) * gap + 0);
}

export class Chart {
  #cursor = svg("line", { class: "cursor", y1: CHART.top, y2: CHART.bottom });
  #note = html("p", { class: "hint" });
  #steps = 1;
  #powers = [-6, 0];

  constructor(seek) {
    const scrub = (event) => {
      if (event.buttons !== 1) return;
      const point = new DOMPoint(event.clientX, event.clientY);
      const { x } = point.matrixTransform(this.plot.getScreenCTM().inverse());
      seek(Math.round(((x - CHART.left) / (CHART.right - CHART.left)) * this.#steps));
    };
    this.plot = svg("svg", {
      class: "chart",
      viewBox: `0 0 ${CHART.width} ${CHART.height}`,
      role: "img",
      "aria-label": "The change and the error bound at each step",
      onpointerdown: scrub,
      onpointermove: scrub,
    });
    const keys = [html("span", {}, "change Δ"), html("span", { class: "bound" }, "error bound")];
    this.element = panel("Convergence", this.plot, html("p", { class: "key" }, keys), this.#note);
  }

  setSolves(solves) {
    const theta = solves.find((solve) => solve.theta)?.theta;
    const sizes = solves.flatMap((solve) => [...solve.deltas, ...solve.bounds, theta]);
    const powers = sizes.filter(plottable).map(Math.log10);
    const high = powers.length ? Math.floor(Math.max(...powers)) + 1 : 0;
    this.#powers = [Math.max(Math.floor(Math.min(...powers, high - 2)), high - 20), high];
    this.#steps = Math.max(1, ...solves.map((solve) => solve.numbers.at(-1)));
    const curves = solves.map((solve, index) =>
      svg(
        "g",
        { class: `lane-${index}` },
        this.#curve("bound", solve.numbers, solve.bounds),
        this.#curve("delta", solve.numbers, solve.deltas),
      ),
    );
    fill(this.plot, this.#axes(), theta && this.#threshold(theta), curves, this.#cursor);
    const stride = Math.max(...solves.map((solve) => solve.stride));
    const thinned = `To save memory, one iteration in ${stride} is kept after the first few.`;
    this.#note.textContent = stride > 1 ? thinned : "";
  }

  setPosition(number) {
    for (const end of ["x1", "x2"]) {
      this.#cursor.setAttribute(end, this.#x(Math.min(number, this.#steps)));
    }
  }

  #x(number) {
    return CHART.left + ((CHART.right - CHART.left) * number) / this.#steps;
  }

  #y(power) {
    const [low, high] = this.#powers;
    const share = (clamp(power, low, high) - low) / (high - low);
    return CHART.bottom - (CHART.bottom - CHART.top) * share;
  }

  #level(kind, y) {
    return svg("line", { class: kind, x1: CHART.left, x2: CHART.right, y1: y, y2: y });
  }

  #axes() {
    const [low, high] = this.#powers;
    const levels = multiples(tickGap(high - low, 5), low, high).map((power) => {
      const place = { x: CHART.left - 5, y: this.#y(power) + 3.5, "text-anchor": "end" };
      return [this.#level("rule", this.#y(power)), svg("text", place, brief(10 ** power))];
    });
    const steps = multiples(tickGap(this.#steps, 5), 0, this.#steps).map((number) => {
      const place = { x: this.#x(number), y: CHART.bottom + 16, "text-anchor": "middle" };
      return svg("text", place, number === 0 ? "step 0" : String(number));
    });
    return [levels, steps, this.#level("rule", CHART.bottom)];
  }

  #threshold(theta) {
    const y = this.#y(Math.log10(theta));
    return [this.#level("theta", y), svg("text", { x: CHART.left + 4, y: y - 4 }, "θ")];
  }

  /** A size of 0 is drawn on the floor, and an infinite one is left out. */
  #curve(kind, numbers, sizes) {
    const points = [...numbers]
      .map(
        (number, at) => sizes[at] < Infinity && [this.#x(number), this.#y(Math.log10(sizes[at]))],
      )
      .filter((point) => point);
    const dotted = points.length <= MOST_DOTTED_STEPS ? points : [];
    return [
      svg("polyline", { class: kind, points: points.join(" ") }),
      dotted.map(([cx, cy]) => svg("circle", { class: kind, cx, cy, r: 2 })),
    ];
  }
}
