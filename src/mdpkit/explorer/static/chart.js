// The change and the proven bound at each step, or for a learner its loss, on a log scale.

import { LANE_LETTERS, fill, html, panel, svg } from "./dom.js";
import { brief } from "./format.js";
import { clamp } from "./pacing.js";

const CHART = { width: 320, height: 160, left: 40, right: 300, top: 8, bottom: 138 };
const MOST_MARKERS = 30;
const CURVE_NAMES = {
  delta: "change Δ",
  bound: "error bound",
  loss: "exact loss of the greedy policy",
};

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
  #key = html("p", { class: "key" });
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
      "aria-label": "How far each step is from the optimum",
      onpointerdown: scrub,
      onpointermove: scrub,
    });
    this.element = panel("Convergence", this.plot, this.#key, this.#note);
  }

  setSolves(solves) {
    const shared = (kind) => solves.length > 0 && solves.every(({ curves }) => curves[kind]);
    const kinds = Object.keys(CURVE_NAMES).filter(shared);
    const theta = kinds.includes("delta") && solves.find((solve) => solve.theta)?.theta;
    const sizes = solves.flatMap(({ curves }) => [
      theta,
      ...kinds.flatMap((it) => [...curves[it]]),
    ]);
    fill(
      this.#key,
      kinds.map((kind) => html("span", { class: kind }, CURVE_NAMES[kind])),
    );
    const powers = sizes.filter(plottable).map(Math.log10);
    const high = powers.length ? Math.floor(Math.max(...powers)) + 1 : 0;
    this.#powers = [Math.max(Math.floor(Math.min(...powers, high - 2)), high - 20), high];
    // A loss may be 0 or infinite, and each of those gets a level of its own.
    const ends = kinds.includes("loss") ? ["0", "∞"] : null;
    if (ends) this.#powers = [this.#powers[0] - 1, high + 1];
    this.#steps = Math.max(1, ...solves.map((solve) => solve.numbers.at(-1)));
    const curves = solves.map((solve, index) =>
      svg(
        "g",
        { class: `lane-${index}` },
        kinds.map((kind) => this.#curve(kind, solve, index, solves.length > 1)),
      ),
    );
    fill(this.plot, this.#axes(ends), theta && this.#threshold(theta), curves, this.#cursor);
    const stride = Math.max(...solves.map((solve) => solve.stride));
    const thinned = `To save memory, one step in ${stride} is kept after the first few.`;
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

  #axes(ends) {
    const [low, high] = this.#powers;
    const inset = ends ? 1 : 0;
    const powers = multiples(tickGap(high - low, 5), low + inset, high - inset);
    const ticks = powers.map((power) => [power, brief(10 ** power)]);
    if (ends) ticks.push([low, ends[0]], [high, ends[1]]);
    const levels = ticks.map(([power, text]) => {
      const place = { x: CHART.left - 5, y: this.#y(power) + 3.5, "text-anchor": "end" };
      return [this.#level("rule", this.#y(power)), svg("text", place, text)];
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

  /** A size of 0 is drawn on the floor, an infinite loss at the top, and no infinite bound. In a race, each lane has
   * its own marker and its letter. */
  #curve(kind, { numbers, curves }, lane, racing) {
    const points = [...curves[kind]].flatMap((size, at) =>
      size < Infinity || (size > 0 && kind === "loss")
        ? [[this.#x(numbers[at]), this.#y(Math.log10(size))]]
        : [],
    );
    const gap = points.length <= MOST_MARKERS ? 1 : Math.ceil(points.length / 8);
    const marked = gap === 1 || racing ? points.filter((_, at) => at % gap === 0) : [];
    const marker = ([x, y]) =>
      svg("rect", { class: kind, x: x - 2, y: y - 2, width: 4, height: 4, rx: lane ? 0 : 2 });
    const [x, y] = points.at(-1) ?? [];
    return [
      svg("polyline", { class: kind, points: points.join(" ") }),
      marked.map(marker),
      racing && x && svg("text", { class: "letter", x: x + 4 + 8 * lane, y }, LANE_LETTERS[lane]),
    ];
  }
}
