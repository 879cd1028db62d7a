// Build elements. Strings only ever become text nodes, so no label can turn into markup.

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";

function furnish(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  fill(element, ...children);
  return element;
}

export function html(tag, attributes = {}, ...children) {
  return furnish(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return furnish(document.createElementNS(SVG_NAMESPACE, tag), attributes, children);
}

/** Replace an element's children, leaving out those that are false or missing. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child));
}

export function panel(title, ...children) {
  return html("section", { class: "panel", "aria-label": title }, html("h2", {}, title), children);
}

export const hint = (text) => html("p", { class: "hint" }, text);

export const LANE_LETTERS = ["A", "B"];
/** It is shown only in a race. */
export const laneBadge = (index) =>
  html("span", { class: `badge lane-${index}` }, LANE_LETTERS[index]);
