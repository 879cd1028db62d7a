// The editor: it joins the tools, the settings and the viewer to a live source.

import { Brush, TOOLS } from "./brush.js";
import { iconButton } from "./buttons.js";
import { html } from "./dom.js";
import { Edits } from "./edits.js";
import { fileControls } from "./files.js";
import { counted } from "./format.js";
import { LiveSource } from "./live.js";
import { Methods } from "./methods.js";
import { trouble } from "./notice.js";
import { Settings } from "./settings.js";
import { Shell, bindViewerKeys } from "./shell.js";
import { Viewer } from "./viewer.js";
import { resized } from "./world.js";

const SAFE_DISCOUNT = 0.99;

export class Explorer {
  #undo = iconButton("undo", "Undo", () => this.#travel("undo"));
  #redo = iconButton("redo", "Redo", () => this.#travel("redo"));

  constructor(host, send) {
    this.shell = new Shell(host);
    this.source = new LiveSource(send, {
      busy: (busy) => this.shell.setBusy(busy),
      solved: () => this.#explain(),
      changed: () => this.viewer.refresh(),
      failed: (message) => this.#refuse(message),
    });
    this.shell.lay("editor", []);
    this.shell.setBusy(true);
  }

  async start() {
    const hello = await this.source.ask("hello");
    if (!hello) return;
    this.limits = hello.limits;
    this.edits = new Edits(hello.world);
    this.viewer = new Viewer(this.shell, this.source, hello.world);
    this.viewer.brush = new Brush(this.edits, () => this.#edited());
    this.methods = new Methods(() => this.#solve());
    this.settings = new Settings(
      hello.limits.side,
      (name, value, continuing) => this.#change(name, value, continuing),
      (height, width) => this.#resize(height, width),
    );
    this.#lay(hello);
    this.#bindKeys();
    this.#edited();
  }

  #lay(hello) {
    const { viewer } = this;
    const files = fileControls(hello, this.source, {
      current: () => this.edits.world,
      opened: (world) => {
        this.#replace(world);
        viewer.timeline.seek(Infinity);
      },
      refuse: (message) => this.#refuse(message),
    });
    const history = html("div", { class: "group" }, this.#undo, this.#redo);
    const toolbar = html("div", { class: "toolbar" }, viewer.brush.parts);
    this.shell.lay(
      "editor",
      [history, viewer.viewButtons, files],
      html("main", { class: "stage" }, toolbar, viewer.stageParts),
      html("aside", { class: "controls" }, this.settings.element, this.methods.element),
      viewer.insights,
    );
  }

  #bindKeys() {
    const { shell, viewer } = this;
    const tools = Object.keys(TOOLS).map((tool, at) => [at + 1, () => viewer.brush.choose(tool)]);
    const redo = () => this.#travel("redo");
    bindViewerKeys(shell, viewer);
    shell.bind(`1 to ${tools.length}`, "Choose a tool", Object.fromEntries(tools));
    shell.bind("Enter", "Use the tool on the chosen cell");
    shell.bind("Ctrl+Z", "Undo", { "Ctrl+Z": () => this.#travel("undo") });
    shell.bind("Ctrl+Y", "Redo", { "Ctrl+Y": redo, "Ctrl+Shift+Z": redo });
  }

  #edited() {
    const { world, canUndo, canRedo } = this.edits;
    this.shell.title.textContent = world.title;
    this.#undo.disabled = !canUndo;
    this.#redo.disabled = !canRedo;
    this.settings.show(world);
    this.viewer.setWorld(world);
    this.#solve();
  }

  #solve() {
    const { world } = this.edits;
    this.viewer.recallAgents();
    this.source.solve(world, this.methods.lanes(world.settings.discount));
  }

  #replace(world) {
    this.edits.begin(world);
    this.#edited();
  }

  #travel(direction) {
    this.edits[direction]();
    this.#edited();
  }

  /** A slider's drag is undone as a whole. */
  #change(name, value, continuing) {
    const { world } = this.edits;
    const changed = { ...world, settings: { ...world.settings, [name]: value } };
    if (continuing) this.edits.world = changed;
    else this.edits.begin(changed);
    this.#edited();
  }

  #resize(height, width) {
    const { world } = this.edits;
    if (height * width <= this.limits.cells) return this.#replace(resized(world, height, width));
    this.settings.show(world);
    this.#refuse(
      `The explorer takes up to ${counted(this.limits.cells, "cell")}. Choose a smaller size.`,
    );
  }

  #refuse(message) {
    if (this.viewer) this.viewer.notice.tell(message);
    else this.shell.title.textContent = message;
  }

  #explain() {
    const { notice } = this.viewer;
    const solve = this.source.solves.find(trouble);
    if (!solve) return notice.clear();
    const lowerDiscount = () => {
      this.methods.limitDiscount(SAFE_DISCOUNT);
      this.#change("discount", Math.min(this.edits.world.settings.discount, SAFE_DISCOUNT), false);
    };
    const remedy = [`Use discount ${SAFE_DISCOUNT}`, lowerDiscount];
    notice.tell(trouble(solve), solve.discount > SAFE_DISCOUNT ? remedy : undefined);
  }
}
