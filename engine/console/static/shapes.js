// The shapes of the parameters that shape tools edit, with a handle on each corner. Points are fractions of the picture.
import { byId, svg } from "./dom.js";
import { on } from "./link.js";
import { editShape, valueOf } from "./values.js";
import { isAimable } from "./video.js";

export const DOUBLE_CLICK_MS = 400;
const layer = byId("shapes");
let params = [];
let grabbed = null;
let sketched = null;
let drawn = "";
let pressed = {};

export const canDraw = (kind) => params.some(({ shape }) => shape === kind);
const placesOf = ({ node, name }) =>
  Object.fromEntries(Object.entries(valueOf(node, name) ?? {}).filter(([, points]) => points));
export const percent = (fraction) => `${100 * fraction}%`;

export function fractionAt({ clientX, clientY }) {
  const { left, top, width, height } = layer.getBoundingClientRect();
  return [(clientX - left) / width, (clientY - top) / height].map(
    (share) => Math.round(1e4 * Math.min(Math.max(share, 0), 1)) / 1e4,
  );
}

/** Show the corners of a drag under way. */
export function sketch(points) {
  sketched = points;
  draw();
}

export function addPlace(kind, points) {
  const param = params.find(({ shape }) => shape === kind);
  editShape(param.node, param.name, { points });
}

const sides = (points, isClosed) =>
  points.slice(0, isClosed ? undefined : -1).map((point, at) => [point, points[(at + 1) % points.length]]);
const side = ([[x1, y1], [x2, y2]]) =>
  svg("line", { x1: percent(x1), y1: percent(y1), x2: percent(x2), y2: percent(y2) });

function handle([x, y], kind, grab) {
  const dot = svg("circle", { class: kind, cx: percent(x), cy: percent(y), r: kind === "corner" ? 7 : 4 });
  return Object.assign(dot, { grab });
}

function figure(param, name, points) {
  const edges = sides(points, param.tool.isClosed);
  const place = { param, name };
  return svg(
    "g",
    { "data-place": name },
    ...edges.map(side),
    ...edges.map(([[x1, y1], [x2, y2]], at) => {
      const middle = [(x1 + x2) / 2, (y1 + y2) / 2];
      return handle(middle, "middle", { ...place, at: at + 1, points: points.toSpliced(at + 1, 0, middle) });
    }),
    ...points.map((point, at) => handle(point, "corner", { ...place, at, points })),
  );
}

function draw() {
  const isGrabbed = (param, name) => grabbed?.param === param && grabbed.name === name;
  const places = (isAimable() ? params : []).flatMap((param) =>
    Object.entries(placesOf(param)).map(([name, points]) => [
      param,
      name,
      isGrabbed(param, name) ? grabbed.points : points,
    ]),
  );
  const drawing = JSON.stringify([places.map((place) => place.slice(1)), sketched]);
  if (drawing === drawn) return;
  drawn = drawing;
  layer.replaceChildren(
    ...places.map((place) => figure(...place)),
    ...sides(sketched ?? [], sketched?.length > 2).map(side),
  );
}

function commit({ param, name, points }) {
  editShape(param.node, param.name, { name, points: points.length < (param.tool.isClosed ? 3 : 2) ? [] : points });
}

layer.addEventListener("pointerdown", (event) => {
  const { pointerId, timeStamp } = event;
  const { grab } = event.target;
  if (!grab) return;
  event.preventDefault(); // A double click would select the page's text, and the next drag would carry that off.
  const key = `${grab.name}/${grab.at}`;
  if (pressed.key === key && timeStamp - pressed.timeStamp < DOUBLE_CLICK_MS)
    commit({ ...grab, points: grab.points.toSpliced(grab.at, 1) });
  else {
    grabbed = { ...grab };
    layer.setPointerCapture(pointerId);
  }
  pressed = { key, timeStamp };
});

layer.addEventListener("pointermove", (event) => {
  if (!grabbed) return;
  Object.assign(grabbed, { points: grabbed.points.with(grabbed.at, fractionAt(event)), hasMoved: true });
  draw();
});

layer.addEventListener("lostpointercapture", () => {
  if (grabbed?.hasMoved) commit(grabbed);
  grabbed = null;
});

on("outline", ({ nodes, tools }) => {
  const toolOf = ({ shape }) => tools.find(({ name, kind }) => kind === "shape" && name === shape);
  params = nodes.flatMap((node) =>
    node.params.filter(toolOf).map((param) => ({ ...param, node: node.name, tool: toolOf(param) })),
  );
  drawn = "";
});

for (const type of ["figures", "answer", "shown"]) on(type, draw);
