// Labelled inputs. Each has an `element`, and a `set` that shows a value without reporting it.

import { html } from "./dom.js";
import { readNumber } from "./numerals.js";

const LINEAR = { toSlider: (value) => value, fromSlider: (place) => place };
export const LOGARITHMIC = {
  toSlider: Math.log10,
  fromSlider: (place) => Number((10 ** place).toPrecision(1)),
};
export const UNIT_RANGE = { range: { min: 0, max: 1, step: 0.01 } };

/** Enter or leaving the box reports what was typed. Bad text raises a "refusal" event instead. */
export function numberBox(label, limits, onChange) {
  let shown = "";
  const element = html("input", {
    class: "number",
    // A phone's keypad for decimals has no minus sign.
    inputmode: limits.min >= 0 ? "decimal" : "text",
    autocomplete: "off",
    spellcheck: "false",
    "aria-label": label,
    oninput: () => element.setCustomValidity(readNumber(element.value, limits).fault ?? ""),
    onblur() {
      report();
      restore();
    },
    onkeydown(event) {
      const undoing = (event.ctrlKey || event.metaKey) && event.key.toUpperCase() === "Z";
      if (event.key === "Enter") report();
      if ((undoing || event.key === "Escape") && element.value !== shown) {
        event.preventDefault();
        restore();
      }
    },
  });
  function report() {
    if (element.value === shown) return;
    const { value, fault } = readNumber(element.value, limits);
    if (fault) {
      const detail = `${label.replace(", exactly", "")}: ${fault}`;
      element.dispatchEvent(new CustomEvent("refusal", { bubbles: true, detail }));
    } else {
      set(value);
      onChange(value);
    }
  }
  function restore() {
    element.value = shown;
    element.setCustomValidity("");
  }
  function set(value) {
    shown = value !== 0 && Math.abs(value) < 1e-3 ? value.toExponential() : String(value);
    restore();
  }
  return { element, set };
}

export function numberField(label, limits, onChange, title = null) {
  const { element, set } = numberBox(label, limits, onChange);
  return {
    element: html("label", { class: "field", title }, html("span", {}, label), element),
    set,
  };
}

/** A slider beside a box for the exact number. `onChange` is told if a drag is still going on. */
export function sliderField(label, symbol, { range, limits = range, mapping = LINEAR }, onChange) {
  let dragged = null;
  const box = numberBox(`${label}, exactly`, limits, (value) => {
    set(value);
    onChange(value, false);
  });
  const slider = html("input", {
    type: "range",
    "aria-label": label,
    ...range,
    oninput() {
      dragged = mapping.fromSlider(slider.valueAsNumber);
      set(dragged);
      onChange(dragged, true);
    },
    onchange: release,
    onpointerup: release, // a drag that ends where it began fires no change
  });
  function release() {
    if (dragged !== null) onChange(dragged, false);
    dragged = null;
  }
  function set(value) {
    box.set(value);
    slider.value = mapping.toSlider(value);
    slider.ariaValueText = String(value);
  }
  const name = html("span", {}, label, symbol && html("i", {}, symbol));
  return { element: html("div", { class: "field" }, name, box.element, slider), set };
}

/** `options` has the text for each value, as an object, or as pairs if values are not strings. */
export function choiceField(label, options, onChange) {
  let pairs;
  const select = html("select", {
    "aria-label": label,
    onchange: () => onChange(pairs[select.selectedIndex][0]),
  });
  function offer(given) {
    pairs = Array.isArray(given) ? given : Object.entries(given);
    select.replaceChildren(...pairs.map(([value, text]) => new Option(text, value)));
  }
  offer(options);
  const element = html("label", { class: "field" }, html("span", {}, label), select);
  return { element, offer, set: (value) => (select.value = value) };
}
