// The panel for one state: the sum that made its value, and the one that comes next.

import { fill, hint, html, laneBadge, panel } from "./dom.js";
import { brief, exact } from "./format.js";
import { stepName } from "./steps.js";
import { choicesIn } from "./sums.js";
import { Updates } from "./updates.js";
import { resultRow, workings } from "./workings.js";
import { EXIT, WALL, hasMap, isEditable, labelOf } from "./world.js";

function withoutActions(world, state, value) {
  const kind = isEditable(world) && world.kinds[state];
  if (kind === WALL) return "A wall. A move into it stays where it was.";
  if (kind === EXIT && world.settings.reward_on === "enter") {
    const reward = exact(world.rewards[state]);
    return `An exit. The move into it pays ${reward}, and nothing follows, so its own value is 0.`;
  }
  return `The episode ends here, so the value is fixed at ${exact(value)}.`;
}

export class Backup {
  #title;
  #updates = new Updates();
  #subject = html("p", { class: "subject", role: "status" });
  #body = html("div", { class: "backup", onclick: (event) => this.#remember(event) });
  // The parts that the user has opened or closed stay so from step to step.
  #toggled = new Map();

  constructor(viewer) {
    this.viewer = viewer;
    this.element = panel("Bellman backup", this.#subject, this.#body);
    this.#title = this.element.firstChild;
  }

  async show(lane, state) {
    const { world, source } = this.viewer;
    const { picture, solve, index } = lane;
    this.#title.textContent = picture?.episode ? "Learning update" : "Bellman backup";
    if (picture?.episode) {
      fill(this.#subject);
      return fill(this.#body, this.#updates.show(world, lane, state));
    }
    if (state === null || !picture) {
      fill(this.#subject);
      const noun = hasMap(world) ? "cell" : "state";
      return fill(this.#body, hint(`Click a ${noun} to see the sum that made its value.`));
    }
    const [about, steps] = await Promise.all([source.about(state), this.#stepsAround(lane)]);
    if (about === undefined || steps.includes(undefined)) return;
    const choices = about ? choicesIn(about.table, state) : [];
    const subject = { world, state, choices, discount: solve.discount };
    const sections = choices.length ? steps.map((step) => this.#section(subject, step)) : [];
    const digits = sections.find((section) => section.digits)?.digits ?? 6;
    const value = picture.values[state];
    fill(
      this.#subject,
      html(
        "span",
        {},
        laneBadge(index),
        `${isEditable(world) ? "Cell" : "State"} ${labelOf(world, state)}`,
      ),
      html("span", {}, "V = ", html("b", { "data-figure": "value" }, brief(value, digits))),
    );
    if (!about)
      return fill(this.#body, hint("This model is too large to store its backups in a page."));
    if (!choices.length) return fill(this.#body, hint(withoutActions(world, state, value)));
    const optimum = resultRow("Proven optimum", "optimal", brief(about.optima[index], 6));
    fill(
      this.#body,
      sections.map((section) => section.element),
      optimum,
    );
    for (const details of this.#body.querySelectorAll("details")) {
      details.open = this.#toggled.get(this.#nameOf(details)) ?? details.open;
    }
  }

  /** The step that made the values on show, an improvement that has left them so, and the next. */
  async #stepsAround({ picture, solve, index }) {
    const { source } = this.viewer;
    const further = { role: "next", picture: { ...picture, phase: "further", rule: "new" } };
    if (picture.standIn) return [further];
    const step = async (role, number) => {
      const its = number === picture.number ? picture : await source.picture(index, number);
      const old = its && (its.rule === "new" ? null : await source.read(index, number));
      return old === undefined ? undefined : { role, picture: its, old };
    };
    const { number, phase } = picture;
    const kept = (each) => solve.numbers.includes(each);
    const improving = phase === "improvement";
    return Promise.all([
      ...(improving && kept(number - 1) ? [step("made", number - 1)] : []),
      step(improving ? "chose" : "made", number),
      kept(number + 1) ? step("next", number + 1) : further,
    ]);
  }

  #section(subject, { role, picture, old }) {
    const { parts, digits } = workings(subject, picture, old);
    const name = picture.phase === "further" ? "a backup of these values" : stepName(picture);
    const title = role === "next" ? `Next: ${name[0].toLowerCase()}${name.slice(1)}` : name;
    const attributes = { class: `sum ${role}`, open: role !== "next", "data-name": role };
    const element = html("details", attributes, html("summary", {}, html("h3", {}, title)), parts);
    return { element, digits };
  }

  #nameOf(details) {
    return `${details.closest(".sum").dataset.name} ${details.dataset.name}`;
  }

  #remember({ target }) {
    const details = target.closest(".sum summary")?.parentElement;
    if (details) this.#toggled.set(this.#nameOf(details), !details.open);
  }
}
