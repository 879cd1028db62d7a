// Labelled inputs. Each has an `element`, and a `set` that shows a value without reporting it.

import { html } from "./dom.js";

const LINEAR = { toSlider: (value) => value, fromSlider: (place) => place };
export const LOGARITHMIC = {
  toSlider: Math.log10,
  fromSlider: (place) => Number((10 ** place).toPrecision(1)),
};

/** A box for a number. Text that is not within `limits` is refused, with the browser's reason. */
export function numberBox(label, limits, onChange) {
  let shown;
  const element = html("input", {
    type: "number",
    step: "any",
    required: true,
    "aria-label": label,
    ...limits,
    onchange: () => element.reportValidity() && onChange(element.valueAsNumber),
    onblur: () => element.checkValidity() || set(shown),
  });
  function set(value) {
    shown = value;
    element.value = value !== 0 && Math.abs(value) < 1e-3 ? value.toExponential() : value;
  }
  return { element, set };
}

/** A slider beside a box for the exact number. `onChange` is told if a drag is continuing. */
export function sliderField(label, symbol, { range, limits = range, mapping = LINEAR }, onChange) {
  let dragging = false;
  const box = numberBox(`${label}, exactly`, { ...limits, step: "any" }, (value) => {
    set(value);
    onChange(value, false);
  });
  const slider = html("input", {
    type: "range",
    "aria-label": label,
    ...range,
    oninput() {
      const value = mapping.fromSlider(slider.valueAsNumber);
      set(value);
      onChange(value, dragging);
      dragging = true;
    },
    onchange: () => (dragging = false),
    onpointerup: () => (dragging = false), // a drag that ends where it began fires no change
  });
  function set(value) {
    box.set(value);
    slider.value = mapping.toSlider(value);
    slider.ariaValueText = String(value);
  }
  const name = html("span", {}, label, symbol && html("i", {}, symbol));
  return { element: html("div", { class: "field" }, name, box.element, slider), set };
}

export function choiceField(label, options, onChange) {
  const select = html(
    "select",
    { "aria-label": label, onchange: () => onChange(select.value) },
    Object.entries(options).map(([value, text]) => html("option", { value }, text)),
  );
  const element = html("label", { class: "field" }, html("span", {}, label), select);
  return { element, set: (value) => (select.value = value) };
}
