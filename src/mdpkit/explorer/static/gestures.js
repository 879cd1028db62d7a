// Turn pointers, the wheel and keys on a board into selecting, painting, panning and zooming.

import { clamp } from "./pacing.js";
import { columnOf, rowOf } from "./world.js";

const DRAG_FROM = 5;
const ARROW_KEYS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

export class Gestures {
  #pointers = new Map();
  #painting = false;
  #travelled = 0;

  constructor(board, viewer) {
    Object.assign(this, { board, viewer });
    const on = (name, handler) => board.element.addEventListener(name, handler, { passive: false });
    on("pointerdown", (event) => this.#press(event));
    on("pointermove", (event) => this.#drag(event));
    on("pointerup", (event) => this.#release(event));
    on("pointercancel", (event) => this.#pointers.delete(event.pointerId));
    on("wheel", (event) => this.#wheel(event));
    on("keydown", (event) => this.#key(event));
  }

  #point(event) {
    return { x: event.offsetX, y: event.offsetY };
  }

  #press(event) {
    const point = this.#point(event);
    const state = this.board.stateAt(point);
    this.board.element.setPointerCapture(event.pointerId);
    this.#pointers.set(event.pointerId, point);
    const alone = this.#pointers.size === 1;
    const plain = alone && event.button === 0 && !event.shiftKey;
    this.#travelled = plain ? 0 : Infinity;
    this.#painting = plain && state !== null && Boolean(this.viewer.brush?.paints);
    if (this.#painting) this.viewer.brush.press(state);
  }

  #drag(event) {
    const from = this.#pointers.get(event.pointerId);
    if (!from) return;
    const to = this.#point(event);
    this.#pointers.set(event.pointerId, to);
    if (this.#painting) return this.viewer.brush.drag(this.board.stateAt(to));
    const gap = (one, other) => Math.hypot(one.x - other.x, one.y - other.y);
    this.#travelled += gap(from, to);
    const anchor = [...this.#pointers.values()].find((point) => point !== to);
    if (anchor) this.board.move(gap(to, anchor) / (gap(from, anchor) || 1), anchor);
    else this.board.move(1, from, to);
  }

  #release(event) {
    if (!this.#pointers.delete(event.pointerId)) return;
    if (!this.#painting && this.#travelled < DRAG_FROM) {
      this.viewer.select(this.board.stateAt(this.#point(event)), this.board);
    }
  }

  #wheel(event) {
    // On a page that scrolls, the wheel is the page's until the board is clicked.
    const scrolls = !this.viewer.fillsWindow;
    if (scrolls && !event.ctrlKey && !this.board.element.matches(":focus")) return;
    event.preventDefault();
    this.board.move(Math.exp(-clamp(event.deltaY, -40, 40) / 160), this.#point(event));
  }

  #key(event) {
    const { world, selected, brush } = this.viewer;
    if (event.key in ARROW_KEYS) {
      const [down, right] = selected === null ? [0, 0] : ARROW_KEYS[event.key];
      const from = selected ?? world.starts[0]?.[0] ?? 0;
      const stride = event.shiftKey ? 10 : 1;
      const row = clamp(rowOf(world, from) + down * stride, 0, world.height - 1);
      const column = clamp(columnOf(world, from) + right * stride, 0, world.width - 1);
      this.viewer.select(row * world.width + column, this.board);
      this.board.reveal(this.viewer.selected);
    } else if (event.key === "Enter" && selected !== null && brush?.paints) {
      brush.press(selected);
    } else {
      return;
    }
    event.preventDefault();
  }
}
