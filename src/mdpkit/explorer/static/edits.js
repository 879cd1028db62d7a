// The world's versions, for undo and redo.

const MOST_VERSIONS = 200;
const MOST_KEPT_CELLS = 16_000_000;

export class Edits {
  #past = [];
  #future = [];

  constructor(world) {
    this.world = world;
  }

  get canUndo() {
    return this.#past.length > 0;
  }

  get canRedo() {
    return this.#future.length > 0;
  }

  /** Make `world` the current version. It may be changed in place until the next one. */
  begin(world) {
    this.#past.push(this.world);
    this.#future = [];
    this.world = world;
    const cells = () => this.#past.reduce((total, version) => total + version.size, 0);
    while (this.#past.length > MOST_VERSIONS || cells() > MOST_KEPT_CELLS) this.#past.shift();
  }

  undo() {
    this.#move(this.#past, this.#future);
  }

  redo() {
    this.#move(this.#future, this.#past);
  }

  #move(from, to) {
    if (from.length === 0) return;
    to.push(this.world);
    this.world = from.pop();
  }
}
