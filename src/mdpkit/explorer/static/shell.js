// The frame around a view: isolated styles, the header, the theme and the keyboard.

import { iconButton } from "./buttons.js";
import { fill, html } from "./dom.js";
import { Notice } from "./notice.js";
import { STYLES } from "./styles.js"; // assets.py makes it from the style sheets

const NUMBER_BOX = "input.number";
// These keys already mean something on a control that the keyboard has reached.
const CONTROL_KEYS = { " ": "button, summary", Home: "input", End: "input" };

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
    { class: "dialog help", popover: "auto" },
    html("h2", {}, "Keyboard"),
    this.#keyList,
  );
  #actions = new Map();
  #busy = new Set();
  #pointing = false;
  title = html("h1");
  notice = new Notice();
  notices = html("div", { class: "notices" }, this.notice.element);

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
    const on = (name, handler) => this.#app.addEventListener(name, handler);
    on("pointerdown", ({ target }) => {
      this.#pointing = true;
      if (!target.matches(":focus")) this.finishTyping(); // a touch need not move the focus
    });
    on("click", (event) => event.target.closest("select") || this.#refocus(event));
    on("change", (event) => this.#refocus(event));
    on("refusal", ({ detail }) => this.notice.tell(detail));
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
    fill(this.#app, header, parts, this.notices, this.#help);
  }

  setBusy(task, busy) {
    this.#busy[busy ? "add" : "delete"](task);
    this.#app.ariaBusy = String(this.#busy.size > 0);
  }

  setRacing(racing) {
    this.#app.classList.toggle("racing", racing);
  }

  /** Have the number box that has the focus, if any, report its text. False if that is refused. */
  finishTyping() {
    const box = this.#app.querySelector(`${NUMBER_BOX}:focus`);
    const valid = box?.validity.valid ?? true;
    box?.blur();
    return valid;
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

  /** Take the focus back from a control that a pointer has used, so that the keys go on working. */
  #refocus({ target }) {
    const control = target.closest(`button, summary, select, input:not(${NUMBER_BOX})`);
    const focused = this.#app.getRootNode().activeElement;
    // One that has disabled or removed itself has left the focus nowhere.
    const lost = !focused || focused.disabled;
    if (control && (lost || (this.#pointing && focused === control))) {
      this.#app.focus({ preventScroll: true });
    }
  }

  #key(event) {
    this.#pointing = false;
    const [target] = event.composedPath();
    const chording = event.ctrlKey || event.metaKey;
    const owners = [NUMBER_BOX, "select", CONTROL_KEYS[event.key] ?? []].flat();
    if (event.defaultPrevented || event.altKey || (!chording && target.matches(owners))) return;
    const chord = `Ctrl+${event.shiftKey ? "Shift+" : ""}${event.key.toUpperCase()}`;
    const action = this.#actions.get(chording ? chord : event.key);
    if (!action) return;
    event.preventDefault();
    action();
  }
}
