// Which key does what, as the help lists them.

import { TOOLS } from "./tools.js";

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
  shell.bind("A", "Release an agent, or stop it", { a: () => viewer.agents.toggle() });
}

export function bindEditorKeys(shell, editor) {
  const tools = Object.entries(TOOLS).map(([tool, { key }]) => [
    key,
    () => editor.brush.choose({ tool }),
  ]);
  const redo = () => editor.travel("redo");
  const shown = tools.map(([key]) => key.toUpperCase()).join(" ");
  shell.bind(shown, "Choose a tool", Object.fromEntries(tools));
  shell.bind("Enter", "Use the tool on the chosen cell");
  shell.bind("Ctrl+Z", "Undo", { "Ctrl+Z": () => editor.travel("undo") });
  shell.bind("Ctrl+Y", "Redo", { "Ctrl+Y": redo, "Ctrl+Shift+Z": redo });
}
