// Buttons and their icons, each a path on a square of 20 units.

import { html, svg } from "./dom.js";

const ICONS = {
  first: "M5 4v12M15 4l-7 6 7 6z",
  back: "M13 4l-6 6 6 6",
  play: "M6 3.5l10 6.5-10 6.5z",
  pause: "M7 4v12M13 4v12",
  forward: "M7 4l6 6-6 6",
  last: "M15 4v12M5 4l7 6-7 6z",
  undo: "M7 4L3 8l4 4M3 8h9a4 4 0 010 8H9",
  redo: "M13 4l4 4-4 4M17 8H8a4 4 0 000 8h3",
  zoomIn: "M4 10h12M10 4v12",
  zoomOut: "M4 10h12",
  fit: "M3 7V3h4M13 3h4v4M17 13v4h-4M7 17H3v-4",
  open: "M10 13V3M6 7l4-4 4 4M3 13v4h14v-4",
  save: "M10 3v10M6 9l4 4 4-4M3 13v4h14v-4",
  theme: "M10 3a7 7 0 100 14 7 7 0 000-14zM10 3v14M10 7h6M10 10h7M10 13h6",
  keys: "M2 5h16v10H2zM5.5 8.5h.01M8.5 8.5h.01M11.5 8.5h.01M14.5 8.5h.01M7 12h6",
  agent: "M10 3a7 7 0 100 14 7 7 0 000-14zM7.5 8v1M12.5 8v1M7 12q3 3 6 0",
  stop: "M5 5h10v10H5z",
  close: "M5 5l10 10M15 5L5 15",
  worlds: "M3 3h14v14H3zM3 10h14M10 3v14",
  inspect: "M4 3l12 6-5 2-2 5z",
  wall: "M3 4h14v12H3zM3 10h14M10 4v6M7 10v6M13 10v6",
  exit: "M5 17V3M5 4h11l-3 3.5 3 3.5H5",
  reward: "M10 3l7 7-7 7-7-7z",
  start: "M10 3a7 7 0 100 14 7 7 0 000-14zM10 9a1 1 0 100 2 1 1 0 000-2z",
  ice: "M10 3v14M4 6.5l12 7M16 6.5l-12 7",
  wind: "M4 10l6-5 6 5M4 16l6-5 6 5",
  oneWay: "M3 5h14l-3 3M3 15h14l-3-3",
  portal: "M3 7V3h4M13 3h4v4M17 13v4h-4M7 17H3v-4M10 8a2 2 0 100 4 2 2 0 000-4z",
  floor: "M8 16l-5-5 8-8 6 6-7 7zM8 16h9M7 7l6 6",
};

export function icon(name) {
  const attributes = { class: "icon", viewBox: "0 0 20 20", "aria-hidden": "true" };
  return svg("svg", attributes, svg("path", { d: ICONS[name] }));
}

export function iconButton(name, label, onclick) {
  return html(
    "button",
    { class: "square", title: label, "aria-label": label, onclick },
    icon(name),
  );
}

export function textButton(name, label, onclick, title = null) {
  const text = html("span", {}, label);
  return html("button", { title, "aria-label": label, onclick }, icon(name), text);
}
