// The entry for the page that `mdpkit explore` serves.

import { Explorer } from "./explorer.js";
import { TabStorage } from "./storage.js";

async function post(packet) {
  const headers = { "Content-Type": "application/octet-stream" };
  // Chromium takes a large Blob far more quickly than the same bytes in an array.
  const request = { method: "POST", headers, body: new Blob([packet]) };
  const response = await fetch("ask", request).catch(() => null);
  if (response && !response.ok) throw new Error(await response.text());
  return response?.arrayBuffer().catch(() => null);
}

new Explorer(document.getElementById("mdpkit"), post, await TabStorage.open()).start();
