// The frame around a view: isolated styles, the header, the theme and the keyboard.

import { iconButton } from "./buttons.js";
import { fill, html } from "./dom.js";
import { STYLES } from "./styles.js"; // assets.py makes it from the style sheets

const TYPING = 'input[type="number"], select';
// These keys already mean something on a button, a slider or a checkbox.
const CONTROL_KEYS = [" ", "Home", "End"];

function preferredTheme() {
  const notebook = document.body.dataset.jpThemeLight;
  const dark = notebook ? notebook === "false" : matchMedia("(prefers-color-scheme: dark)").matches;
  return dark ? "dark" : "light";
}

export class Shell extends EventTarget {
  #app = html("div", { class: "app", tabindex: -1 });
  #keyList = html("dl");
  #help = html(
    "div",
    { class: "help", popover: "auto" },
    html("h2", {}, "Keyboard"),
    this.#keyList,
  );
  #actions = new Map();
  title = html("h1");

  constructor(host) {
    super();
    this.wholePage = host.classList.contains("whole-page");
    const styles = new CSSStyleSheet();
    styles.replaceSync(STYLES);
    const root = host.attachShadow({ mode: "open" });
    root.adoptedStyleSheets = [styles];
    root.append(this.#app);
    this.#setTheme(preferredTheme());
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () =>
      this.#setTheme(preferredTheme()),
    );
    (this.wholePage ? document : this.#app).addEventListener("keydown", (event) =>
      this.#key(event),
    );
  }

  get theme() {
    return this.#app.dataset.theme;
  }

  get fillsWindow() {
    const alone = this.wholePage && window.parent === window;
    return alone && document.documentElement.scrollHeight <= innerHeight;
  }

  lay(kind, headerParts, ...parts) {
    const other = () => (this.theme === "dark" ? "light" : "dark");
    const header = html(
      "header",
      { class: "top" },
      html("span", { class: "brand" }, "mdpkit"),
      this.title,
      headerParts,
      iconButton("keys", "Keyboard help", () => this.#help.showPopover()),
      iconButton("theme", "Switch light and dark", () => this.#setTheme(other())),
    );
    this.#app.classList.add(kind);
    fill(this.#app, header, parts, this.#help);
  }

  setBusy(busy) {
    this.#app.ariaBusy = String(busy);
  }

  /** Bind keys, given as {key: action}, and list them in the help under `shown`. */
  bind(shown, meaning, actions = {}) {
    for (const [key, action] of Object.entries(actions)) this.#actions.set(key, action);
    this.#keyList.append(html("dt", {}, html("kbd", {}, shown)), html("dd", {}, meaning));
  }

  #setTheme(theme) {
    this.#app.dataset.theme = theme;
    this.dispatchEvent(new Event("theme"));
  }

  #key(event) {
    const [target] = event.composedPath();
    const onControl = CONTROL_KEYS.includes(event.key) && target.matches("button, input, summary");
    if (onControl || target.matches(TYPING) || event.altKey) return;
    const chord = `Ctrl+${event.shiftKey ? "Shift+" : ""}${event.key.toUpperCase()}`;
    const action = this.#actions.get(event.ctrlKey || event.metaKey ? chord : event.key);
    if (!action) return;
    event.preventDefault();
    action();
  }
}

export function bindViewerKeys(shell, viewer) {
  const { timeline } = viewer;
  const zoomIn = () => viewer.zoom(1);
  shell.bind("Space", "Play or pause", { " ": () => timeline.toggle() });
  shell.bind(", .", "Previous or next step", {
    ",": () => timeline.step(-1),
    ".": () => timeline.step(1),
  });
  shell.bind("Home End", "First or last step", {
    Home: () => timeline.seek(0),
    End: () => timeline.seek(Infinity),
  });
  shell.bind("← ↑ → ↓", "On the board, choose a cell; with Shift, ten at a time");
  shell.bind("Backspace", "Choose no cell", { Backspace: () => viewer.select(null) });
  shell.bind("+ − 0", "Zoom in, zoom out, fit", {
    "+": zoomIn,
    "=": zoomIn,
    "-": () => viewer.zoom(-1),
    0: () => viewer.viewport.fit(),
  });
  shell.bind("A", "Release an agent", { a: () => viewer.release() });
}
