// The entry for an exported page, which plays the solve that export.py stored in it.

import { html } from "./dom.js";
import { capitalised } from "./format.js";
import { unpack } from "./packet.js";
import { Shell, bindViewerKeys } from "./shell.js";
import { Viewer } from "./viewer.js";

async function readRecording() {
  const text = atob(document.getElementById("recording").textContent);
  const bytes = new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return unpack(await new Response(stream).arrayBuffer());
}

function recordedSource({ world, lane, pictures, choices, walks }) {
  let released = 0;
  return {
    world,
    solves: [{ ...lane, name: capitalised(lane.name), end: pictures.at(-1) }],
    picture: (_, number) => pictures.findLast((each) => each.number <= number) ?? pictures[0],
    choices: (state) => choices?.[state] ?? null,
    walk() {
      viewer.timeline.seek(Infinity); // the stored walks follow the final policy
      return walks[released++ % walks.length];
    },
  };
}

const recording = await readRecording();
const shell = new Shell(document.getElementById("mdpkit"));
const viewer = new Viewer(shell, recordedSource(recording), recording.world);
viewer.agentButton.hidden = recording.walks.length === 0;
viewer.timeline.position = 0;
shell.title.textContent = recording.world.title;
shell.lay(
  "recording",
  viewer.viewButtons,
  html("main", { class: "stage" }, viewer.stageParts),
  viewer.insights,
);
bindViewerKeys(shell, viewer);
await viewer.refresh();
shell.setBusy(false);
