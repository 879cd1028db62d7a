// Open a built-in world or a file's contents, and save the world as TOML.

import { textButton } from "./buttons.js";
import { html } from "./dom.js";

// Room for the rest of the request that carries a file.
const HEADER_BYTES = 4096;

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

  async function save() {
    const world = current();
    const reply = await source.ask("save", { world });
    if (!reply) return;
    const href = URL.createObjectURL(new Blob([reply.text], { type: "application/toml" }));
    html("a", { href, download: `${world.title}.toml` }).click();
    URL.revokeObjectURL(href);
  }

  const picker = html("input", { type: "file", accept: suffixes, hidden: true, onchange: upload });
  const menu = html(
    "select",
    {
      "aria-label": "Built-in worlds",
      onchange: () => open("example", { name: menu.value }),
      onblur: () => (menu.value = ""), // so that the same world can be chosen afresh
    },
    html("option", { value: "", hidden: true }, "Built-in worlds"),
    Object.entries(examples).map(([name, title]) => html("option", { value: name, title }, name)),
  );
  return [
    menu,
    picker,
    textButton("open", "Open", () => picker.click(), `Open a ${suffixes.join(", ")} file`),
    textButton("save", "Save", save, "Save as TOML"),
  ];
}
