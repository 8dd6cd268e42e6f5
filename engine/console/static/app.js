// Joins the page's parts. Each shows what the engine last said, and keeps only its place in a file and a gesture.
import "./activity.js";
import "./camera.js";
import "./grid.js";
import "./marks.js";
import "./player.js";
import "./status.js";
import "./target.js";
import "./timeline.js";
import { tuneNode } from "./controls.js";
import { byId } from "./dom.js";
import { drawGraph } from "./graph.js";
import { connect, on } from "./link.js";
import { whenAnswered } from "./values.js";
import { showNode } from "./video.js";

on("outline", (outline) => {
  drawGraph(outline.nodes, (name) => {
    tuneNode(name);
    showNode(name);
  });
  tuneNode(byId("node").value);
});

// The click itself commits a value that was being typed, and the file must have it.
byId("download").addEventListener("click", async (event) => {
  if (!event.isTrusted) return;
  event.preventDefault();
  document.activeElement.blur();
  await whenAnswered();
  event.target.click();
});

connect();
