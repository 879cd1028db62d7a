// The entry for the page that `mdpkit explore` serves.

import { Explorer } from "./explorer.js";

async function post(packet) {
  const headers = { "Content-Type": "application/octet-stream" };
  const response = await fetch("ask", { method: "POST", headers, body: packet });
  if (!response.ok) throw new Error(await response.text());
  return response.arrayBuffer();
}

new Explorer(document.getElementById("mdpkit"), post).start();
