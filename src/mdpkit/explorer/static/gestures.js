// Turn pointers, the wheel and keys on a board into selecting, painting, panning and zooming.

import { clamp } from "./pacing.js";
import { cellOf, columnOf, rowOf, sameCell, sameShape, stateIn } from "./world.js";

const DRAG_FROM = 5;
const ARROW_KEYS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

export class Gestures {
  #pointers = new Map();
  #painting = false;
  #travelled = 0;
  #pressed = null;

  constructor(board, viewer) {
    Object.assign(this, { board, viewer });
    const on = (name, handler) => board.element.addEventListener(name, handler, { passive: false });
    on("pointerdown", (event) => this.#press(event));
    on("pointermove", (event) => this.#drag(event));
    on("pointerup", (event) => this.#release(event));
    on("pointercancel", (event) => {
      this.#pointers.delete(event.pointerId);
      this.#abandonStroke();
    });
    on("wheel", (event) => this.#wheel(event));
    on("keydown", (event) => this.#key(event));
  }

  #point(event) {
    return { x: event.offsetX, y: event.offsetY };
  }

  #press(event) {
    const { viewer, board } = this;
    const [point, seen] = [this.#point(event), viewer.world];
    const cell = board.cellAt(point);
    // What is still being typed comes first. If it is a size, the cell is the one that was seen.
    const typedWell = viewer.shell.finishTyping();
    this.#pressed = sameCell(seen, cell, viewer.world);
    board.element.setPointerCapture(event.pointerId);
    this.#pointers.set(event.pointerId, point);
    this.#abandonStroke(); // a second finger means that the first was the start of a pinch
    const plain = this.#pointers.size === 1 && event.button === 0 && !event.shiftKey;
    this.#travelled = plain ? 0 : Infinity;
    if (!plain || this.#pressed === null || !viewer.brush?.paints) return;
    this.#painting = typedWell && sameShape(seen, viewer.world);
    if (typedWell) viewer.brush.press(this.#pressed);
    if (this.#painting) return;
    viewer.brush.release();
    this.#pointers.clear();
  }

  #abandonStroke() {
    if (this.#painting) this.viewer.brush.abandon();
    this.#painting = false;
  }

  #drag(event) {
    const from = this.#pointers.get(event.pointerId);
    if (!from) return;
    const to = this.#point(event);
    this.#pointers.set(event.pointerId, to);
    if (this.#painting) return this.viewer.brush.drag(this.board.cellAt(to));
    const gap = (one, other) => Math.hypot(one.x - other.x, one.y - other.y);
    this.#travelled += gap(from, to);
    const anchor = [...this.#pointers.values()].find((point) => point !== to);
    if (anchor) this.board.move(gap(to, anchor) / (gap(from, anchor) || 1), anchor);
    else this.board.move(1, from, to);
  }

  #release(event) {
    if (!this.#pointers.delete(event.pointerId)) return;
    const { viewer } = this;
    if (this.#painting) viewer.brush.release();
    else if (this.#travelled < DRAG_FROM) {
      viewer.select(
        this.#pressed === null ? null : stateIn(viewer.world, this.#pressed),
        this.board,
      );
    }
    this.#painting = false;
  }

  #wheel(event) {
    // On a page that scrolls, the wheel is the page's until the board is clicked.
    const scrolls = !this.viewer.shell.fillsWindow;
    if (scrolls && !event.ctrlKey && !this.board.element.matches(":focus")) return;
    event.preventDefault();
    this.board.move(Math.exp(-clamp(event.deltaY, -40, 40) / 160), this.#point(event));
  }

  #key(event) {
    const { world, selected, brush } = this.viewer;
    if (event.key in ARROW_KEYS) {
      const [down, right] = selected === null ? [0, 0] : ARROW_KEYS[event.key];
      const from = Math.max(cellOf(world, selected ?? world.starts[0]?.[0] ?? 0), 0);
      const stride = event.shiftKey ? 10 : 1;
      const row = clamp(rowOf(world, from) + down * stride, 0, world.height - 1);
      const column = clamp(columnOf(world, from) + right * stride, 0, world.width - 1);
      const cell = row * world.width + column;
      if (stateIn(world, cell) >= 0) this.viewer.select(stateIn(world, cell), this.board);
      this.board.reveal(cell);
    } else if (event.key === "Enter" && selected !== null && brush?.paints) {
      brush.press(selected);
      brush.release();
    } else {
      return;
    }
    event.preventDefault();
  }
}
