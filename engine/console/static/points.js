// The points of the parameters that point tools edit. Each is [x, y] in fractions of the picture, and the user's numbers.
import { byId, svg } from "./dom.js";
import { on } from "./link.js";
import { DOUBLE_CLICK_MS, fractionAt, percent } from "./shapes.js";
import { change, valueOf } from "./values.js";
import { isAimable } from "./video.js";

const layer = byId("points");
let params = [];
/** For a parameter: points that the engine does not have, since they are too few, under way or refused. */
const drafts = new Map();
let grabbed = null;
let pressed = {};
let drawn = "";

const paramOf = (kind) => params.find(({ shape }) => shape === kind);
const pointsOf = (param) => drafts.get(param) ?? valueOf(param.node, param.name) ?? [];
export const canMark = (kind) => Boolean(paramOf(kind));

/** Ask for the numbers of a clicked place. Returns whether the parameter now has enough points. */
export function addPoint(kind, place) {
  const param = paramOf(kind);
  const numbers = ask(param.tool);
  if (!numbers) return false;
  const points = [...pointsOf(param), [...place, ...numbers]];
  commit(param, points);
  return points.length >= param.tool.minPoints;
}

function ask({ question, numbers }) {
  for (let answer = prompt(question); answer !== null; answer = prompt(`That is not ${numbers} numbers. ${question}`)) {
    // Where spaces or semicolons part the numbers, a comma within one is a decimal comma.
    const words = answer.trim().split(/,?\s+|\s*;\s*/);
    const values = (words.length > 1 ? words : words[0].split(",")).map((word) => Number(word.replace(",", ".") || NaN));
    if (values.length === numbers && values.every(Number.isFinite)) return values;
  }
  return null;
}

function commit(param, points) {
  drafts.set(param, points);
  if (points.length >= param.tool.minPoints) change(param.node, param.name, points);
  else if (valueOf(param.node, param.name)) change(param.node, param.name, null);
  draw();
}

function marker(param, [x, y, ...numbers], at) {
  const dot = Object.assign(svg("circle", { cx: percent(x), cy: percent(y), r: 6 }), { grab: { param, at } });
  const text = svg("text", { x: percent(x), y: percent(y), dy: y > 0.5 ? -12 : 22, "text-anchor": "middle" });
  text.textContent = numbers.join(", ");
  return svg("g", {}, text, dot);
}

function draw() {
  const shown = isAimable() ? params : [];
  const drawing = JSON.stringify(shown.map(pointsOf));
  if (drawing === drawn) return;
  drawn = drawing;
  layer.replaceChildren(...shown.flatMap((param) => pointsOf(param).map((point, at) => marker(param, point, at))));
}

layer.addEventListener("pointerdown", (event) => {
  const { grab } = event.target;
  if (!grab) return;
  event.preventDefault(); // or a double click would select the labels
  if (pressed.at === grab.at && event.timeStamp - pressed.timeStamp < DOUBLE_CLICK_MS)
    commit(grab.param, pointsOf(grab.param).toSpliced(grab.at, 1));
  else {
    grabbed = { ...grab };
    layer.setPointerCapture(event.pointerId);
  }
  pressed = { at: grab.at, timeStamp: event.timeStamp };
});

layer.addEventListener("pointermove", (event) => {
  if (!grabbed) return;
  const points = pointsOf(grabbed.param);
  drafts.set(grabbed.param, points.with(grabbed.at, [...fractionAt(event), ...points[grabbed.at].slice(2)]));
  grabbed.hasMoved = true;
  pressed = {};
  draw();
});

layer.addEventListener("lostpointercapture", () => {
  if (grabbed?.hasMoved) commit(grabbed.param, pointsOf(grabbed.param));
  grabbed = null;
});

on("outline", ({ nodes, tools }) => {
  const toolOf = ({ shape }) => tools.find(({ name, kind }) => kind === "point" && name === shape);
  params = nodes.flatMap((node) =>
    node.params.filter(toolOf).map((param) => ({ ...param, node: node.name, tool: toolOf(param) })),
  );
  drafts.clear();
});

// Points that are refused give way to those in force. If there are none, they stay, to be put right.
on("answer", ({ node, param: name, value }) => {
  const param = params.find((each) => each.node === node && each.name === name);
  if (param && value) drafts.delete(param);
  draw();
});

for (const type of ["figures", "shown"]) on(type, draw);
