// The entry for an exported page, which plays the solve that export.py stored in it.

import { capitalised } from "./format.js";
import { bindViewerKeys } from "./keys.js";
import { unpack } from "./packet.js";
import { Shell } from "./shell.js";
import { Viewer } from "./viewer.js";

async function readRecording() {
  const text = atob(document.getElementById("recording").textContent);
  const bytes = new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return unpack(await new Response(stream).arrayBuffer());
}

function recordedSource({ world, lane, pictures, views, table, optimum, walks }) {
  let released = 0;
  const at = (number) => pictures.findLast((each) => each.number <= number) ?? pictures[0];
  return {
    world,
    solves: [{ ...lane, name: capitalised(lane.name), end: pictures.at(-1) }],
    viewsOf: () => views,
    picture: (_, number, view) => ({ ...at(number), ...at(number).views[view] }),
    read: (_, number) => at(number).read ?? null,
    about: (state) => table && { table, optima: [optimum?.[state] ?? NaN] },
    walk: () => walks[released++ % walks.length],
    obstacle() {
      if (walks.length === 0) return ["This model has no start, so the page holds no walks."];
      const { selected, timeline, agents } = viewer;
      const fromStart = selected === null || walks.every((walk) => walk.from === selected);
      if (fromStart && timeline.position === Infinity) return null;
      const go = async () => {
        timeline.rest(Infinity);
        viewer.select(null);
        await viewer.refresh();
        agents.toggle();
      };
      return ["This page holds walks by the last step's policy, from the start.", ["Play one", go]];
    },
  };
}

const recording = await readRecording();
const shell = new Shell(document.getElementById("mdpkit"));
const viewer = new Viewer(shell, recordedSource(recording), recording.world);
viewer.timeline.rest(recording.pictures[0].number);
shell.title.textContent = recording.world.title;
shell.lay("recording", viewer.zoomButtons, viewer.stage, viewer.insights);
bindViewerKeys(shell, viewer);
await viewer.refresh();
