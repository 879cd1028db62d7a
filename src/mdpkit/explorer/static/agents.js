// Release an agent on each board, to follow the policy on show, and stop it.

import { textButton } from "./buttons.js";
import { fill } from "./dom.js";
import { Walker } from "./walker.js";
import { hasMoves } from "./world.js";

export class Agents {
  #turn = null;
  #walking = null;
  button = textButton(
    "agent",
    "Release agent",
    () => this.toggle(),
    "Release or stop an agent (A)",
  );

  constructor(viewer) {
    this.viewer = viewer;
  }

  offer() {
    this.button.hidden = !hasMoves(this.viewer.world);
  }

  toggle() {
    if (this.button.hidden) return;
    if (!this.#walking) return this.#release();
    for (const { board } of this.viewer.lanes) board.walker?.stop();
  }

  recall() {
    this.#turn = null;
    for (const lane of this.viewer.lanes) if (lane.board.walker) lane.setWalker(null);
    this.update();
  }

  /** An agent has moved, or has stopped. */
  update() {
    const walking = this.viewer.lanes.some(({ board }) => board.walker?.done === false);
    if (walking === this.#walking) return;
    this.#walking = walking;
    const face = walking ? textButton("stop", "Stop agent") : textButton("agent", "Release agent");
    this.button.ariaLabel = face.ariaLabel;
    fill(this.button, ...face.children);
  }

  async #release() {
    const { viewer } = this;
    const { source, selected, lanes, shell } = viewer;
    const [refusal, remedy] = this.#obstacle() ?? source.obstacle?.() ?? [];
    if (refusal) return shell.notice.tell(refusal, { remedy, calm: true });
    const turn = (this.#turn = Symbol("this release"));
    const walking = lanes.map(async (lane, at) => {
      const walk = lane.picture && (await source.walk(at, viewer.timeline.position, selected));
      if (walk && turn === this.#turn) lane.setWalker(new Walker(walk, viewer.world));
    });
    await Promise.all(walking);
    this.update();
  }

  /** Why there can be no walk from the step and the cell on show, and a remedy. */
  #obstacle() {
    const { viewer } = this;
    const { picture } = viewer.lanes.find((lane) => lane.picture) ?? {};
    if (!picture) return ["There is no policy to follow, as this world has no answer."];
    if (picture.policy.every((action) => action < 0)) {
      const remedy = ["Go to the last step", () => viewer.timeline.seek(Infinity)];
      return ["At this step there is no policy to follow.", remedy];
    }
    if (viewer.selected === null || picture.policy[viewer.selected] >= 0) return null;
    const fromStart = () => {
      viewer.select(null);
      this.#release();
    };
    return ["The agent cannot move from the chosen cell.", ["Walk from the start", fromStart]];
  }
}
