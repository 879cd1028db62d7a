// The scrubber and its buttons. A position is a step's number, or Infinity for "the end".

import { icon, iconButton } from "./buttons.js";
import { fill, html } from "./dom.js";
import { delay } from "./pacing.js";

const SPEEDS = [1, 3, 10, 30];

export class Timeline {
  #numbers = [0];
  #finished = true;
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
    const numbers = new Set(solves.flatMap((solve) => [...solve.numbers]));
    this.#numbers = numbers.size ? [...numbers].sort((one, other) => one - other) : [0];
    this.#finished = solves.every((solve) => solve.finished);
    this.#display();
  }

  seek(number) {
    this.#jump(this.#indexOf(number));
  }

  step(change) {
    this.#jump(Math.max(this.#indexOf(this.position) + change, 0));
  }

  async toggle() {
    if (this.#playing) return this.#setPlaying(null);
    const turn = Symbol("this press of play");
    this.#setPlaying(turn);
    let index = this.position === Infinity ? 0 : this.#indexOf(this.position) + 1;
    while (this.#playing === turn) {
      // Play that catches up with the recording waits there for more.
      const reached = this.#finished ? index : Math.min(index, this.#numbers.length - 2);
      await Promise.all([this.#moveTo(Math.max(reached, 0)), delay(1000 / this.#speed.value)]);
      if (this.position === Infinity && this.#playing === turn) this.#setPlaying(null);
      index = this.#indexOf(this.position) + 1;
    }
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
    const atEnd = index >= this.#numbers.length - 1 && (index > 0 || this.#finished);
    this.position = atEnd ? Infinity : this.#numbers[index];
    this.#display();
    return this.show();
  }

  #setPlaying(turn) {
    this.#playing = turn;
    this.#play.title = this.#play.ariaLabel = turn ? "Pause" : "Play";
    fill(this.#play, icon(turn ? "pause" : "play"));
  }

  #display() {
    const index = this.#indexOf(this.position);
    const [here, last] = [index, -1].map((at) => this.#numbers.at(at).toLocaleString("en"));
    Object.assign(this.#scrubber, { max: this.#numbers.length - 1, value: index });
    this.#count.textContent = `${here} / ${last}${this.#finished ? "" : "+"}`;
    this.#scrubber.ariaValueText = `Step ${here} of ${last}`;
  }
}
