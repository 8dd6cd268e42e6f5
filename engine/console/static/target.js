// The tools, and what a press on the picture does with the one that is picked. With none, it does nothing.
import { byId, html } from "./dom.js";
import { on, send } from "./link.js";
import { pause, player } from "./player.js";
import { addPoint, canMark } from "./points.js";
import { addPlace, canDraw, fractionAt, sketch } from "./shapes.js";
import { colourAt, currentView, hold, isAimable, showNode, shown, shownSource, showView } from "./video.js";

/** Pixels. A shorter drag is a click. */
const MAX_CLICK_DISTANCE = 6;
const TARGET = { name: "select", kind: "box", label: "Choose target" };
const canvas = byId("picture");
let outline = { nodes: [], tools: [] };
let buttons = new Map();
let tool = null;
let drag = null;
let isOver = false;
let awaitsSelection = false;
/** The view to go back to, once a colour has been picked in the source's. */
let viewBefore = null;

const takers = (gesture) =>
  outline.nodes.filter((node) => node.keeps.includes(gesture) || (node.accepts.includes(gesture) && isHeard(node)));
/** A file's run is far ahead of the picture, so a node that can keep gestures as parameters is sent no others. */
const isHeard = (node) => !isOver && !(player && node.keeps.length);
const isTaken = (gesture) => takers(gesture).length > 0;
const hasTool = (kind) => outline.tools.some((each) => each.kind === kind && isUsable(each));

function isUsable(each) {
  if (each === TARGET) return isTaken("select") || isTaken("click");
  return ({ shape: canDraw, point: canMark }[each.kind] ?? isTaken)(each.name);
}

/** Send a gesture's message to the nodes that take it and handle the picture's source. */
function deliver(gesture, message) {
  for (const node of takers(gesture)) {
    if (!shown || node.source === shownSource()) send({ type: "send", node: node.name, gesture, message });
  }
}

function hint() {
  if (tool && shown && !isAimable()) {
    return "Things lie elsewhere in this view than in the source. Choose another to point at them.";
  }
  if (tool === TARGET) {
    const ways = [isTaken("select") && "drag a box", isTaken("click") && "click"].filter(Boolean).join(" or ");
    return `${awaitsSelection && player ? "Nothing is followed yet. " : ""}To choose the target, ${ways}.`;
  }
  const editing = "Drag a corner to move it, or the dot between two to add one. A double click removes one.";
  return tool?.hint ?? (hasTool("shape") ? editing : "");
}

/** Show the tools that can be used now, and say what the next drag means. */
function explain() {
  if (tool && !isUsable(tool)) tool = null;
  byId("hint").textContent = hint();
  canvas.classList.toggle("aimable", Boolean(tool) && isAimable());
  for (const [each, button] of buttons) {
    button.hidden = !isUsable(each);
    if (each.kind !== "button") button.ariaPressed = each === tool;
  }
}

function pick(next) {
  const back = viewBefore;
  tool = next;
  viewBefore = null;
  if (back) showView(back);
  if (tool?.kind === "colour") {
    viewBefore = currentView();
    showNode(takers(tool.name)[0].source);
  }
  explain();
}

function corners([x1, y1], [x2, y2]) {
  if (tool.kind === "point" || tool.kind === "colour") return [];
  if (tool.kind === "shape" && !tool.isClosed)
    return [
      [x1, y1],
      [x2, y2],
    ];
  return [
    [x1, y1],
    [x2, y1],
    [x2, y2],
    [x1, y2],
  ];
}

/** Act on a drag that has ended. Returns whether the tool has done its job. */
function finish(event) {
  const { start } = drag;
  const { width, height, frame } = shown;
  const [from, to] = [start, event].map(fractionAt);
  const box = {
    x: Math.min(from[0], to[0]) * width,
    y: Math.min(from[1], to[1]) * height,
    w: Math.abs(from[0] - to[0]) * width,
    h: Math.abs(from[1] - to[1]) * height,
  };
  if (tool.kind === "point") return addPoint(tool.name, to);
  if (tool.kind === "colour") deliver(tool.name, colourAt(to));
  else if (Math.hypot(start.x - event.x, start.y - event.y) < MAX_CLICK_DISTANCE) {
    if (tool !== TARGET) return false;
    deliver("click", { x: box.x, y: box.y, frame });
  } else if (tool.kind === "shape") addPlace(tool.name, corners(from, to));
  else if (box.w >= 1 && box.h >= 1) deliver(tool.name, { box, frame });
  else return false;
  return true;
}

function release(isDone) {
  drag = null;
  sketch(null);
  hold(false);
  if (isDone) pick(null);
}

function buttonFor(each) {
  const button = html("button", { hidden: "" }, each.label);
  button.addEventListener("click", () =>
    each.kind === "button" ? deliver(each.name, null) : pick(tool === each ? null : each),
  );
  return button;
}

canvas.addEventListener("pointerdown", (event) => {
  if (event.button || !event.isPrimary || !tool || !isAimable()) return;
  canvas.setPointerCapture(event.pointerId);
  drag = { start: event };
  hold(true);
  pause();
  if (tool === TARGET && !player) deliver("hold", { frame: shown.frame });
});
canvas.addEventListener(
  "pointermove",
  (event) => drag && tool && event.isPrimary && sketch(corners(fractionAt(drag.start), fractionAt(event))),
);
canvas.addEventListener("pointerup", (event) => drag && event.isPrimary && release(tool && shown && finish(event)));
canvas.addEventListener("pointercancel", () => drag && release(false));
document.addEventListener("keydown", ({ key }) => key === "Escape" && !drag && pick(null));
byId("undo").addEventListener("click", () => send({ type: "undo" }));

on("shown", explain);
on("outline", (news) => {
  outline = news;
  tool = viewBefore = null;
  awaitsSelection = false;
  buttons = new Map([TARGET, ...news.tools].map((each) => [each, buttonFor(each)]));
  byId("tools").replaceChildren(...buttons.values(), byId("undo"));
});
on("figures", (figures) => {
  // A tracker that has nothing to follow can use no other tool, so that one is picked for the user.
  if (figures.awaitsSelection && !awaitsSelection) tool = TARGET;
  awaitsSelection = figures.awaitsSelection;
  isOver = Boolean(figures.outcome);
  byId("undo").disabled = !figures.canUndo;
  explain();
});
