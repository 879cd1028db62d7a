// Open a blank or built-in world or a file's contents, and save the world as TOML.

import { textButton } from "./buttons.js";
import { html } from "./dom.js";
import { asToml } from "./toml.js";
import { isEditable } from "./world.js";

// Room for the rest of the request that carries a file.
const HEADER_BYTES = 4096;
const BLANK_FILE = `map = """\n${". . . . . . . .\n".repeat(5)}S . . . . . . .\n"""\ndiscount = 0.9`;

/** A list in which nothing is opened until it is clicked, or Enter is pressed on it. */
function worldList(choices) {
  const buttons = choices.map(([name, summary, choose], at) =>
    html(
      "button",
      { "aria-label": name, autofocus: at === 0, onclick: choose },
      html("b", {}, name),
      html("span", {}, summary),
    ),
  );
  function onkeydown(event) {
    const change = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (!change) return;
    event.preventDefault();
    buttons.at((buttons.indexOf(event.target) + change) % buttons.length).focus();
  }
  const onclick = (event) => event.target.closest("button") && list.hidePopover();
  const list = html(
    "div",
    { class: "dialog worlds", popover: "auto", onkeydown, onclick },
    html("h2", {}, "Worlds"),
    buttons,
  );
  return list;
}

function whyUnsaved(world) {
  if (!isEditable(world)) return "Only a grid world can be saved, and this model is not one.";
  if (world.settings.must_end && world.settings.discount === 1) {
    return 'A TOML world cannot say that policies must end. Set Policies to "may loop" first.';
  }
  return null;
}

export function fileControls({ examples, suffixes, limits }, source, { current, opened, refuse }) {
  async function open(ask, fields) {
    const reply = await source.ask(ask, fields);
    if (reply) opened(reply.world);
  }

  async function upload() {
    const [file] = picker.files;
    if (file.size > limits.bytes - HEADER_BYTES) {
      refuse(
        `${file.name} is too large. The explorer opens files of up to ${limits.bytes >> 20} MiB.`,
      );
    } else {
      await open("open", { name: file.name, contents: new Uint8Array(await file.arrayBuffer()) });
    }
    picker.value = "";
  }

  function save() {
    const world = current();
    if (whyUnsaved(world)) return refuse(whyUnsaved(world));
    const href = URL.createObjectURL(new Blob([asToml(world)], { type: "application/toml" }));
    html("a", { href, download: `${world.title}.toml` }).click();
    URL.revokeObjectURL(href);
  }

  const blank = { name: "blank.toml", contents: new TextEncoder().encode(BLANK_FILE) };
  const list = worldList([
    ["blank", "Plain floor and a start, to paint your own", () => open("open", blank)],
    ...Object.entries(examples).map(([name, it]) => [name, it, () => open("example", { name })]),
  ]);
  const picker = html("input", { type: "file", accept: suffixes, hidden: true, onchange: upload });
  return [
    textButton("worlds", "Worlds", () => list.showPopover(), "A blank or built-in world"),
    textButton("open", "Open", () => picker.click(), `Open a ${suffixes.join(", ")} file`),
    textButton("save", "Save", save, "Save as TOML"),
    list,
    picker,
  ];
}
