// The world's versions, for undo and redo. A stroke or a drag is a draft until it is committed.

import { sameWorld } from "./painting.js";

const MOST_VERSIONS = 200;
const MOST_KEPT_CELLS = 16_000_000;

export class Edits {
  #draft = null;

  /** It can be stored as these two, and made again from them. */
  constructor({ versions, index }) {
    Object.assign(this, { versions, index });
  }

  get committed() {
    return this.versions[this.index];
  }

  get world() {
    return this.#draft ?? this.committed;
  }

  get canUndo() {
    return this.index > 0;
  }

  get canRedo() {
    return this.index < this.versions.length - 1;
  }

  /** Null drops the draft. */
  draft(world) {
    this.#draft = world;
  }

  /** A draft that changes nothing is no step, and so leaves Redo alone. Says if it was one. */
  commit() {
    const world = this.world;
    this.#draft = null;
    if (sameWorld(world, this.committed)) return false;
    const versions = [...this.versions.slice(0, this.index + 1), world];
    const cells = () => versions.reduce((total, version) => total + version.size, 0);
    while (versions.length > MOST_VERSIONS || cells() > MOST_KEPT_CELLS) versions.shift();
    Object.assign(this, { versions, index: versions.length - 1 });
    return true;
  }

  undo() {
    this.commit();
    if (this.canUndo) this.index--;
  }

  redo() {
    this.commit();
    if (this.canRedo) this.index++;
  }
}
