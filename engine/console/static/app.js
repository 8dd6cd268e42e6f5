// The page's heading and state, and the joining of its parts.
import "./camera.js";
import "./target.js";
import { tuneNode } from "./controls.js";
import { byId } from "./dom.js";
import { drawGraph } from "./graph.js";
import { connect, on } from "./link.js";
import { showNode } from "./video.js";

let mode = "";

function setState(label, kind, notice = "") {
  byId("state").textContent = label;
  document.body.className = kind;
  Object.assign(byId("notice"), { textContent: notice, hidden: !notice });
  document.querySelector("main").inert = byId("download").inert = kind === "offline";
}

on("outline", (outline) => {
  mode = outline.mode;
  document.title = byId("title").textContent = outline.title;
  byId("download").download = outline.title.replace(/(\.\w+)?$/, "-tuned.yaml");
  drawGraph(outline.nodes, (name) => {
    tuneNode(name);
    showNode(name);
  });
  tuneNode(byId("node").value);
});

on("figures", ({ started, frames, dropped, restarts }) => {
  setState(started ? "Running" : "Starting", started ? "running" : "");
  const totals = [mode, `${frames.toLocaleString()} frames`, `${dropped.toLocaleString()} dropped`];
  byId("totals").textContent = [...totals, ...(restarts ? [`${restarts} restarts`] : [])].join(" · ");
});

on("closed", ({ ended }) => {
  if (ended) setState("Ended", "offline", "The run has ended. Its results and summary.json are in its output folder.");
  else setState("Disconnected", "offline", "The engine does not answer; trying again. A new run prints a new URL.");
});

connect();
