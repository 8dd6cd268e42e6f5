// What a press on the picture does, by mouse or touch: choose the target, mark the hoop, or draw a line or a zone.
import { byId } from "./dom.js";
import { on, send } from "./link.js";
import { play, player } from "./player.js";
import { addPlace, canDraw, fractionAt, sketch } from "./shapes.js";
import { hold, isAimable, shown } from "./video.js";

const CLICK_SLACK = 6;
const HINTS = { hoop: "Drag a box round the ring.", lines: "Drag from one end of the line to the other.", zones: "Drag a box. Its corners can be moved afterwards." };
const canvas = byId("picture"), tools = [...document.querySelectorAll("[data-tool]")];
let outline = { nodes: [] }, tool = "select", drag = null, isOver = false;

const takers = (kind) => outline.nodes.filter((node) => !isOver && node.accepts.includes(kind));
const has = (kind) => (kind === "lines" || kind === "zones" ? canDraw(kind) : takers(kind).length > 0);
const isArmed = () => isAimable() && (has(tool) || has("click"));

function deliver(kind, message, picture) {
  const source = outline.nodes.find((node) => node.name === picture?.node)?.source;
  for (const node of takers(kind)) {
    if (!source || node.source === source) send({ type: "send", node: node.name, gesture: kind, message });
  }
}

/** Say what the next drag means. */
function explain() {
  const ways = [has("select") && "Drag a box", has("click") && "click"].filter(Boolean);
  const usual = ways.length ? `${ways.join(" or ")} to choose the target.` : has("lines") || has("zones") ? "Drag a corner to move it, or the dot between two to add one. A double click removes one." : "";
  const elsewhere = shown && !isAimable() && (usual || has("hoop")) && "Things lie elsewhere in this view than in the source. Choose another to point at them.";
  byId("keys").hidden = !has("key");
  const held = player?.awaitsSelection ? "The file waits for you. " : "";
  byId("hint").textContent = elsewhere || HINTS[tool] || held + usual;
  canvas.classList.toggle("aimable", isArmed());
  for (const button of tools) Object.assign(button, { hidden: !has(button.dataset.tool), ariaPressed: button.dataset.tool === tool });
}

const corners = ([x1, y1], [x2, y2]) => (tool === "lines" ? [[x1, y1], [x2, y2]] : [[x1, y1], [x2, y1], [x2, y2], [x1, y2]]);

function finish(event) {
  const { start, picture } = drag, { width, height, frame } = picture, [from, to] = [start, event].map(fractionAt);
  const box = { x: Math.min(from[0], to[0]) * width, y: Math.min(from[1], to[1]) * height, w: Math.abs(from[0] - to[0]) * width, h: Math.abs(from[1] - to[1]) * height };
  if (Math.hypot(start.x - event.x, start.y - event.y) < CLICK_SLACK) {
    if (tool !== "select") return false;
    deliver("click", { x: box.x, y: box.y, frame }, picture);
  } else if (tool === "lines" || tool === "zones") addPlace(tool, corners(from, to));
  else if (box.w >= 1 && box.h >= 1) deliver(tool, { box, frame }, picture);
  else return false;
  return true;
}

function release(isMade) {
  if (drag.wasPlaying || (isMade && tool === "select" && player?.awaitsSelection)) play("play");
  [drag, tool] = [null, isMade ? "select" : tool];
  sketch(null);
  hold(false);
  explain();
}

canvas.addEventListener("pointerdown", (event) => {
  if (event.button || !event.isPrimary || !isArmed()) return;
  canvas.setPointerCapture(event.pointerId);
  drag = { start: event, picture: shown, wasPlaying: player && !player.isPaused };
  hold(true);
  play("pause");
  if (tool === "select") deliver("hold", { frame: shown.frame }, shown);
});
canvas.addEventListener("pointermove", (event) => drag && event.isPrimary && sketch(corners(fractionAt(drag.start), fractionAt(event))));
canvas.addEventListener("pointerup", (event) => drag && event.isPrimary && release(finish(event)));
canvas.addEventListener("pointercancel", () => drag && release(false));

byId("keys").addEventListener("click", ({ target }) => target.dataset.key && deliver("key", { key: target.dataset.key }, shown));

for (const button of tools) {
  button.addEventListener("click", () => {
    tool = tool === button.dataset.tool ? "select" : button.dataset.tool;
    explain();
  });
}

on("shown", explain);

on("outline", (news) => ([outline, tool] = [news, "select"]));

on("figures", ({ outcome }) => {
  isOver = Boolean(outcome);
  explain();
});
