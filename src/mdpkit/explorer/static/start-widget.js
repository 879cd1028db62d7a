// The entry for the notebook widget.

import { html } from "./dom.js";
import { Explorer } from "./explorer.js";

function render({ model, el }) {
  const waiting = new Map();

  function send(packet) {
    // Every view of a widget hears every reply, so ids must differ between views.
    const id = String(Math.random());
    model.send({ id }, undefined, [packet.buffer]);
    return new Promise((resolve) => waiting.set(id, resolve));
  }

  function receive({ id }, [{ buffer, byteOffset, byteLength }]) {
    waiting.get(id)?.(buffer.slice(byteOffset, byteOffset + byteLength));
    waiting.delete(id);
  }

  model.on("msg:custom", receive);
  // The attribute keeps JupyterLab from taking the explorer's keys for its own commands.
  const host = html("div", { "data-lm-suppress-shortcuts": "true" });
  el.append(host);
  new Explorer(host, send).start();
  return () => model.off("msg:custom", receive);
}

export default { render };
