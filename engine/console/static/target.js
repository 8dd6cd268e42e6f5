// What a press on the picture does, by mouse or touch. It chooses the target, unless the user has picked a tool.
import { byId, html } from "./dom.js";
import { on, send } from "./link.js";
import { play, player } from "./player.js";
import { addPoint, canMark } from "./points.js";
import { addPlace, canDraw, fractionAt, sketch } from "./shapes.js";
import { hold, isAimable, shown } from "./video.js";

/** Pixels. A shorter drag is a click. */
const MAX_CLICK_DISTANCE = 6;
/** What a drag does while no tool is picked. */
const SELECT = { name: "select", kind: "box" };
const canvas = byId("picture");
let outline = { nodes: [], tools: [] };
let buttons = new Map();
let tool = SELECT;
let drag = null;
let isOver = false;

const takers = (gesture) => outline.nodes.filter((node) => !isOver && node.accepts.includes(gesture));
const isTaken = (gesture) => takers(gesture).length > 0;
const isUsable = ({ name, kind }) => (({ shape: canDraw, point: canMark })[kind] ?? isTaken)(name);
const hasTool = (kind) => outline.tools.some((each) => each.kind === kind && isUsable(each));
const isArmed = () => isAimable() && (isUsable(tool) || isTaken("click"));

/** Send a gesture's message to the nodes that accept it and handle the picture's source. */
function deliver(gesture, message, picture) {
  const source = outline.nodes.find((node) => node.name === picture?.node)?.source;
  for (const node of takers(gesture)) {
    if (!source || node.source === source) send({ type: "send", node: node.name, gesture, message });
  }
}

function defaultHint() {
  const ways = [isTaken("select") && "Drag a box", isTaken("click") && "click"].filter(Boolean);
  if (ways.length) return `${ways.join(" or ")} to choose the target.`;
  if (hasTool("shape"))
    return "Drag a corner to move it, or the dot between two to add one. A double click removes one.";
  return "";
}

function hint() {
  if (shown && !isAimable() && (defaultHint() || hasTool("box"))) {
    return "Things lie elsewhere in this view than in the source. Choose another to point at them.";
  }
  return tool.hint ?? (player?.awaitsSelection ? "The file waits for you. " : "") + defaultHint();
}

/** Show the tools that can be used now, and say what the next drag means. */
function explain() {
  byId("hint").textContent = hint();
  canvas.classList.toggle("aimable", isArmed());
  for (const [each, button] of buttons) {
    button.hidden = !isUsable(each);
    if (each.kind !== "button") button.ariaPressed = each === tool;
  }
}

function corners([x1, y1], [x2, y2]) {
  if (tool.kind === "point") return [];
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

/** Act on a drag that has ended. Returns whether it made anything. */
function finish(event) {
  const { start, picture } = drag;
  const { width, height, frame } = picture;
  const [from, to] = [start, event].map(fractionAt);
  const box = {
    x: Math.min(from[0], to[0]) * width,
    y: Math.min(from[1], to[1]) * height,
    w: Math.abs(from[0] - to[0]) * width,
    h: Math.abs(from[1] - to[1]) * height,
  };
  if (tool.kind === "point") return addPoint(tool.name, to);
  if (Math.hypot(start.x - event.x, start.y - event.y) < MAX_CLICK_DISTANCE) {
    if (tool !== SELECT) return false;
    deliver("click", { x: box.x, y: box.y, frame }, picture);
  } else if (tool.kind === "shape") addPlace(tool.name, corners(from, to));
  else if (box.w >= 1 && box.h >= 1) deliver(tool.name, { box, frame }, picture);
  else return false;
  return true;
}

function release(isMade) {
  if (drag.wasPlaying || (isMade && tool === SELECT && player?.awaitsSelection)) play("play");
  drag = null;
  if (isMade) tool = SELECT;
  sketch(null);
  hold(false);
  explain();
}

function buttonFor(each) {
  const button = html("button", { hidden: "" }, each.label);
  button.addEventListener("click", () => {
    if (each.kind === "button") deliver(each.name, null, shown);
    else tool = tool === each ? SELECT : each;
    explain();
  });
  return button;
}

canvas.addEventListener("pointerdown", (event) => {
  if (event.button || !event.isPrimary || !isArmed()) return;
  canvas.setPointerCapture(event.pointerId);
  drag = { start: event, picture: shown, wasPlaying: player && !player.isPaused };
  hold(true);
  play("pause");
  if (tool === SELECT) deliver("hold", { frame: shown.frame }, shown);
});
canvas.addEventListener(
  "pointermove",
  (event) => drag && event.isPrimary && sketch(corners(fractionAt(drag.start), fractionAt(event))),
);
canvas.addEventListener("pointerup", (event) => drag && event.isPrimary && release(finish(event)));
canvas.addEventListener("pointercancel", () => drag && release(false));

on("shown", explain);
on("outline", (news) => {
  outline = news;
  tool = SELECT;
  buttons = new Map(news.tools.map((each) => [each, buttonFor(each)]));
  byId("tools").replaceChildren(...buttons.values());
});
on("figures", ({ outcome }) => {
  isOver = Boolean(outcome);
  explain();
});
