// What a user should know about a world that has no answer, or a surprising one.

import { counted } from "./format.js";

export const OFFLINE =
  "The solver is not answering. You can go on painting, and Save still works. Start mdpkit " +
  "explore again, and this page will reconnect by itself.";

const ENDLESS = {
  "no exit":
    "This world has no exit, so an episode never ends. A value is the discounted total of what " +
    "is earned for ever.",
  "shut in":
    "No exit can be reached from the start, so its value is the discounted total of staying " +
    "shut in for ever. Open a way to an exit.",
};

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

/** For a world that has an answer, in which no episode can end. */
export const remark = (endless) => ENDLESS[endless];
