// The scrubber and its buttons. A position is a step's number, or Infinity for "the end".

import { icon, iconButton } from "./buttons.js";
import { fill, html } from "./dom.js";
import { clamp, delay } from "./pacing.js";

const SPEEDS = [1, 3, 10, 30];

/** The steps that every solve can show. One that has finished shows its last from then on. */
function commonSteps(solves) {
  const kept = solves.map((solve) => new Set(solve.numbers));
  const shows = (number) => (solve, at) =>
    kept[at].has(number) || (solve.finished && number > solve.numbers.at(-1));
  const numbers = [...new Set(solves.flatMap((solve) => [...solve.numbers]))];
  return numbers.filter((number) => solves.every(shows(number))).sort((one, other) => one - other);
}

export class Timeline {
  // While a solve is being recorded, the last is Infinity.
  #numbers = [0];
  #playing = null;
  #count = html("output", { class: "count", "aria-live": "off" });
  #play = iconButton("play", "Play", () => this.toggle());
  #speed = html(
    "select",
    { "aria-label": "Speed", title: "Steps a second" },
    SPEEDS.map((speed) => html("option", { value: speed, selected: speed === 3 }, `${speed} / s`)),
  );
  #scrubber = html("input", {
    type: "range",
    min: 0,
    "aria-label": "Step",
    oninput: () => this.#jump(this.#scrubber.valueAsNumber),
  });
  position = Infinity;

  /** `show` is called after each move. Play waits for the promise that it returns. */
  constructor(show) {
    this.show = show;
    this.#play.classList.add("primary");
    const buttons = html(
      "div",
      { class: "group" },
      iconButton("first", "First step", () => this.seek(0)),
      iconButton("back", "Previous step", () => this.step(-1)),
      this.#play,
      iconButton("forward", "Next step", () => this.step(1)),
      iconButton("last", "Last step", () => this.seek(Infinity)),
    );
    const parts = [buttons, this.#scrubber, this.#count, this.#speed];
    this.element = html("div", { class: "timeline" }, parts);
  }

  setSolves(solves) {
    this.#numbers = solves.length ? commonSteps(solves) : [0];
    if (solves.some((solve) => !solve.finished)) this.#numbers.push(Infinity);
    this.#display();
  }

  seek(number) {
    this.#jump(this.#indexOf(number));
  }

  /** Take up a position without showing it. */
  rest(position) {
    this.position = position;
    this.#display();
  }

  step(change) {
    this.#jump(this.#after(change));
  }

  async toggle() {
    if (this.#playing) return this.#setPlaying(null);
    const turn = Symbol("this press of play");
    this.#setPlaying(turn);
    let index = this.position === Infinity ? 0 : this.#after(1);
    while (this.#playing === turn) {
      await Promise.all([this.#moveTo(index), delay(1000 / this.#speed.value)]);
      if (this.position === Infinity && this.#playing === turn) this.#setPlaying(null);
      index = this.#after(1);
    }
  }

  /** Going forward waits at the last step that has been recorded, and does not leap to the end. */
  #after(change) {
    const index = this.#indexOf(this.position);
    const recorded = this.#numbers.findLastIndex(Number.isFinite);
    return clamp(index + change, 0, Math.max(recorded, index));
  }

  #indexOf(number) {
    return Math.max(
      this.#numbers.findLastIndex((each) => each <= number),
      0,
    );
  }

  #jump(index) {
    this.#setPlaying(null);
    this.#moveTo(index);
  }

  #moveTo(index) {
    this.rest(index >= this.#numbers.length - 1 ? Infinity : this.#numbers[index]);
    return this.show();
  }

  #setPlaying(turn) {
    this.#playing = turn;
    this.#play.title = this.#play.ariaLabel = turn ? "Pause" : "Play";
    fill(this.#play, icon(turn ? "pause" : "play"));
  }

  #display() {
    const last = this.#numbers.findLast(Number.isFinite) ?? 0;
    const recording = this.#numbers.at(-1) === Infinity;
    const reached = recording ? this.position : Math.min(this.position, last);
    const here = reached === Infinity ? "end" : reached.toLocaleString("en");
    const of = last.toLocaleString("en") + (recording ? "+" : "");
    const place = { max: this.#numbers.length - 1, value: this.#indexOf(this.position) };
    Object.assign(this.#scrubber, place);
    this.#count.textContent = `${here} / ${of}`;
    this.#scrubber.ariaValueText = `Step ${here} of ${of}`;
  }
}
