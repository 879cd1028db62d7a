// Plain words that stay in sight, wherever the page is scrolled to.

import { iconButton } from "./buttons.js";
import { fill, html } from "./dom.js";

export class Notice {
  #text = null;
  element = html("div", { class: "notice", role: "alert" });

  /** `remedy` is a button's label and what it does. The same words are not brought back once they
   * are dismissed, until it has been cleared. */
  keep(text, { remedy, calm = false } = {}) {
    if (text === this.#text) return;
    this.#text = text;
    const act = () => {
      this.clear();
      remedy[1]();
    };
    this.element.classList.toggle("calm", calm);
    fill(
      this.element,
      html("p", {}, text),
      iconButton("close", "Dismiss", () => fill(this.element)),
      remedy && html("button", { class: "remedy", onclick: act }, remedy[0]),
    );
  }

  tell(text, options) {
    // Words that are on show are left alone, as a click on their buttons may be under way.
    if (!this.element.firstChild) this.clear();
    this.keep(text, options);
  }

  clear() {
    this.#text = null;
    fill(this.element);
  }
}
