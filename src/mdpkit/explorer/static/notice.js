// Plain words beside the board, for a world or a request that has no answer.

import { fill, html } from "./dom.js";
import { counted } from "./format.js";

export class Notice {
  element = html("div", { class: "notice", role: "alert" });

  /** `remedy` is a button's label and what it does. */
  tell(text, remedy = ["Dismiss", () => this.clear()]) {
    if (this.element.firstChild?.textContent === text) return;
    const [label, onclick] = remedy;
    fill(this.element, html("p", {}, text), html("button", { onclick }, label));
  }

  clear() {
    fill(this.element);
  }
}

/** What a user should know about a solve's world, if anything. */
export function trouble({ problem, end }) {
  if (problem?.loop) {
    return (
      "This world has no best policy. At discount 1, an agent can loop through the pink cells " +
      "for ever, and its total never stops improving or never settles. Lower the discount, or " +
      "make every loop lose. Your edits are kept."
    );
  }
  if (problem) return problem.message;
  const doomed = end.values.reduce((count, value) => count + !Number.isFinite(value), 0);
  if (doomed === 0) return null;
  return (
    `From ${counted(doomed, "cell")} no exit can be reached for certain, so at discount 1 the ` +
    "losses add up without end, shown as ∞. Open a way to an exit, or lower the discount."
  );
}
