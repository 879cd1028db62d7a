// The entry for the page that `mdpkit explore` serves.

import { Explorer } from "./explorer.js";

async function post(packet) {
  const headers = { "Content-Type": "application/octet-stream" };
  // Chromium takes a large Blob far more quickly than the same bytes in an array.
  const response = await fetch("ask", { method: "POST", headers, body: new Blob([packet]) });
  if (!response.ok) throw new Error(await response.text());
  return response.arrayBuffer();
}

new Explorer(document.getElementById("mdpkit"), post).start();
