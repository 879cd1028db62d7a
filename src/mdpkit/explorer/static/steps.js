// Words for a step.

import { brief, capitalised, counted } from "./format.js";

const STOPS = {
  theta: ({ theta }) => `Δ is below θ = ${brief(theta)}`,
  stable: () => "no action changed",
  episodes: () => "all the episodes are played",
  proven: () => "the bound is within the tolerance",
};

export function stepName({ phase, iteration }) {
  const names = {
    start: "Before the first step",
    evaluation: `Round ${iteration}: evaluate the policy`,
    improvement: `Round ${iteration}: improve the policy`,
    reduction: "Reduction of loops",
    extrapolation: "Extrapolation",
  };
  return names[phase] ?? `${capitalised(phase)} ${iteration.toLocaleString("en")}`;
}

export function stepStory(solve, picture) {
  if (picture.standIn) return "Optimal answer; still recording steps…";
  const { changed, stop } = picture;
  if (stop) return `${stepName(picture)}. Finished, as ${STOPS[stop](solve)}`;
  if (picture.number && picture.episode) {
    const { states, earned } = picture.episode;
    return `${stepName(picture)}: ${counted(states.length - 1, "move")}, discounted return ${brief(earned)}`;
  }
  return stepName(picture) + (changed ? `, ${counted(changed.length, "action")} changed` : "");
}

/** What the numbers on a board are. */
export function numbersName(world, picture) {
  if (picture?.visits)
    return picture.endless ? "Share of time in the long run" : "Visits an episode";
  if (picture?.byAction) return capitalised(world.actionName);
  if (picture?.episode) return picture.q ? "Learned Q" : "Best learned Q";
  if (picture?.q) return "Q from this step's values";
  return world.settings.minimize ? "Cost" : "Value";
}
