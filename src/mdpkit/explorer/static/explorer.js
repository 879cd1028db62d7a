// The editor: it joins the tools, the settings and the viewer to a live source.

import { Brush } from "./brush.js";
import { iconButton } from "./buttons.js";
import { html } from "./dom.js";
import { Edits } from "./edits.js";
import { fileControls } from "./files.js";
import { counted } from "./format.js";
import { bindEditorKeys, bindViewerKeys } from "./keys.js";
import { LiveSource } from "./live.js";
import { Methods } from "./methods.js";
import { Notice } from "./notice.js";
import { casualties, resized, sameWorld } from "./painting.js";
import { Settings } from "./settings.js";
import { Shell } from "./shell.js";
import { OFFLINE, remark, trouble } from "./troubles.js";
import { Viewer } from "./viewer.js";

const SAFE_DISCOUNT = 0.99;

export class Explorer {
  #undo = iconButton("undo", "Undo", () => this.travel("undo"));
  #redo = iconButton("redo", "Redo", () => this.travel("redo"));
  // It is about the world as it is, where the shell's notice is about what the user just did.
  #diagnosis = new Notice();
  #shown = null;

  /** `storage` is null where the page cannot keep its own work. */
  constructor(host, send, storage = null) {
    this.storage = storage;
    this.shell = new Shell(host);
    this.shell.notices.append(this.#diagnosis.element);
    this.source = new LiveSource(send, {
      busy: (busy) => this.shell.setBusy("solving", busy),
      solved: () => this.#diagnose(),
      changed: () => this.viewer.refresh(),
      unsolved: (message) => this.#diagnosis.keep(message),
      refused: (message) => this.shell.notice.tell(message),
      offline: () => this.#diagnosis.tell(OFFLINE),
    });
    this.shell.lay("editor", []);
    this.shell.setBusy("solving", true);
  }

  get world() {
    return this.edits.world;
  }

  async start() {
    const hello = await this.source.ask("hello", { latest: !this.storage });
    if (!hello) return;
    this.hello = hello;
    this.source.mostStatesInViews = hello.limits.views;
    this.edits = new Edits({ versions: [hello.world], index: 0 });
    this.viewer = new Viewer(this.shell, this.source, hello.world);
    this.viewer.onChoice = () => this.choice();
    this.brush = this.viewer.brush = new Brush(this);
    this.methods = new Methods(() => {
      this.#solve();
      this.choice();
    });
    this.settings = new Settings(hello.limits.side, {
      change: (name, value, dragging) => this.#change(name, value, dragging),
      resize: (height, width) => this.#resize(height, width),
      refuse: (message) => this.shell.notice.tell(message),
    });
    this.#lay();
    bindViewerKeys(this.shell, this.viewer);
    bindEditorKeys(this.shell, this);
    if (this.storage?.work) return this.#resume(this.storage.work);
    this.#show();
    const closed = await this.storage?.latestClosed();
    if (closed) this.#offer(closed);
  }

  /** Show a world that is still being painted or dragged. Null goes back to the last step. */
  draft(world) {
    this.edits.draft(world);
    this.#show();
  }

  /** With `warning`, it tells of anything that the step has removed. */
  commit({ warning = false } = {}) {
    const before = this.edits.committed;
    if (this.edits.commit()) {
      const lost = warning && casualties(before, this.world);
      const remedy = ["Undo that", () => this.travel("undo")];
      this.shell.notice.clear();
      if (lost) this.shell.notice.tell(`That removed ${lost}.`, { remedy });
      this.choice();
    }
    this.#show();
  }

  travel(direction) {
    this.edits[direction]();
    this.shell.notice.clear();
    this.#show();
    this.choice();
  }

  /** Keep the work, now that the user has chosen something. */
  choice() {
    const { edits, methods, brush, viewer } = this;
    const choices = { methods: methods.chosen, brush: brush.chosen, view: viewer.view };
    const title = edits.versions.length > 1 ? this.world.title : null;
    this.storage?.save({ edits, ...choices, opened: this.hello.world }, title).catch(() => {
      this.shell.notice.keep(
        "The browser has no room to keep this world. Save it before you leave.",
      );
    });
  }

  #lay() {
    const { viewer, brush, shell } = this;
    const files = fileControls(this.hello, this.source, {
      current: () => this.world,
      opened: (world) => {
        viewer.timeline.rest(Infinity);
        this.#step(world);
        viewer.refresh();
      },
      refuse: (message) => shell.notice.tell(message),
    });
    const history = html("div", { class: "group" }, this.#undo, this.#redo);
    viewer.toolbar.prepend(brush.tools, brush.options);
    shell.lay(
      "editor",
      [history, viewer.zoomButtons, files],
      viewer.stage,
      html("aside", { class: "controls" }, this.settings.element, this.methods.element),
      viewer.insights,
    );
  }

  #resume({ edits, methods, brush, view, opened }) {
    this.edits = new Edits(edits);
    this.methods.choose(methods);
    this.viewer.view = view;
    this.brush.choose(brush);
    const { world } = this.hello;
    if (!sameWorld(opened, world)) {
      const text = `The server now has ${world.title}. Your work is one Undo away.`;
      this.#step(world);
      this.shell.notice.tell(text, { calm: true });
    }
    this.#show();
  }

  #offer({ tab, title }) {
    const restore = async () => {
      const work = await this.storage.load(tab);
      // Anything that has been done in this tab stays within reach of Undo.
      const versions = [...this.edits.versions, ...work.edits.versions];
      const index = this.edits.versions.length + work.edits.index;
      this.#resume({ ...work, edits: { versions, index }, opened: this.hello.world });
    };
    const text = `A tab that is now closed had edits to ${title}.`;
    this.shell.notice.tell(text, { remedy: ["Restore them", restore], calm: true });
  }

  #show() {
    const { world, canUndo, canRedo } = this.edits;
    this.#undo.disabled = !canUndo;
    this.#redo.disabled = !canRedo;
    this.settings.show(world);
    if (world === this.#shown) return;
    this.#shown = world;
    this.shell.title.textContent = world.title;
    this.brush.show(world);
    this.viewer.setWorld(world);
    this.#solve();
  }

  #solve() {
    const lanes = this.methods.lanes(this.world.settings.discount);
    this.viewer.agents.recall();
    this.source.solve(this.world, lanes, this.viewer.timeline.position);
  }

  #step(world, options) {
    this.edits.draft(world);
    this.commit(options);
  }

  #change(name, value, dragging) {
    const { world } = this;
    const same = world.settings[name] === value;
    const changed = same ? world : { ...world, settings: { ...world.settings, [name]: value } };
    if (dragging) this.draft(changed);
    else this.#step(changed);
  }

  #resize(height, width) {
    const { cells } = this.hello.limits;
    if (height * width <= cells)
      return this.#step(resized(this.world, height, width), { warning: true });
    this.#show();
    const text = `The explorer takes up to ${counted(cells, "cell")}. Choose a smaller size.`;
    this.shell.notice.tell(text);
  }

  #diagnose() {
    const solve = this.source.solves.find(trouble);
    const aside = remark(this.source.endless);
    if (!solve)
      return aside ? this.#diagnosis.keep(aside, { calm: true }) : this.#diagnosis.clear();
    const lowerDiscount = () => {
      const rivalDiscount = Math.min(this.methods.chosen.rivalDiscount, SAFE_DISCOUNT);
      this.methods.choose({ rivalDiscount });
      this.#change("discount", Math.min(this.world.settings.discount, SAFE_DISCOUNT), false);
      this.#solve();
    };
    const remedy = solve.discount > SAFE_DISCOUNT && [
      `Use discount ${SAFE_DISCOUNT}`,
      lowerDiscount,
    ];
    this.#diagnosis.keep(trouble(solve), { remedy });
  }
}
