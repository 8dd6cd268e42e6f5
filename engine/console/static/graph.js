// The graph, in columns by depth or as one column on a phone, with each node's figures.
import { byId, svg } from "./dom.js";
import { on } from "./link.js";

const WIDTH = 196;
const HEIGHT = 64;
const ACROSS = 232;
const DOWN = 76;
const MARGIN = 14;
const LANE = 7;
const GUTTER = 96;
const HEAD = "m-6 -4l6 4l-6 4";
const graph = byId("graph");
const narrow = matchMedia("(max-width: 600px)");
let boxes = new Map();

const cut = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);

/** The longest chain keeps the top row. Nodes come after their aligned inputs. */
function layOut(nodes) {
  const places = new Map();
  const rows = [];
  for (const { name, inputs } of nodes) {
    const before = inputs.filter((input) => input.take !== "previous" && places.has(input.from));
    places.set(name, { column: Math.max(-1, ...before.map((input) => places.get(input.from).column)) + 1, tail: 0 });
  }
  for (const { name, inputs } of nodes.toReversed()) {
    for (const { from } of inputs) places.get(from).tail = Math.max(places.get(from).tail, places.get(name).tail + 1);
  }
  const top = MARGIN + 4 * LANE;
  for (const place of [...places.values()].sort((a, b) => b.tail - a.tail)) {
    const row = (rows[place.column] = (rows[place.column] ?? -1) + 1);
    Object.assign(place, { x: MARGIN + place.column * ACROSS, y: top + row * DOWN });
  }
  return places;
}

/** An edge that skips a column, or goes back, runs above the boxes. */
function route(from, to) {
  const x1 = from.x + WIDTH;
  const y1 = from.y + HEIGHT / 2;
  const x2 = to.x;
  const y2 = to.y + HEIGHT / 2;
  const half = (ACROSS - WIDTH) / 2;
  if (to.column === from.column + 1)
    return `M${x1} ${y1}C${x1 + half} ${y1} ${x2 - half} ${y2} ${x2 - 6} ${y2}h6${HEAD}`;
  const lane = MARGIN + (from.column % 4) * LANE;
  return (
    `M${x1} ${y1}C${x1 + half} ${y1} ${x1 + 4} ${lane} ${x1 + 2 * half} ${lane}H${x2 - 2 * half}` +
    `C${x2 - 8} ${lane} ${x2 - 1.6 * half} ${y2} ${x2 - 6} ${y2}h6${HEAD}`
  );
}

const stack = (nodes) => new Map(nodes.map(({ name }, row) => [name, { x: GUTTER, y: MARGIN + row * DOWN }]));

function arc(from, to) {
  const y1 = from.y + 0.7 * HEIGHT;
  const y2 = to.y + 0.3 * HEIGHT;
  const bulge = GUTTER - Math.min(24 + Math.abs(y2 - y1) / 8, GUTTER + 12);
  return `M${GUTTER} ${y1}C${bulge} ${y1} ${bulge} ${y2} ${GUTTER - 6} ${y2}h6${HEAD}`;
}

function box(node, choose) {
  const element = svg(
    "g",
    { class: "node", "data-node": node.name, tabindex: 0, role: "button" },
    svg("title", {}, `${node.name}: ${node.type}, in process ${node.process}`),
    svg("rect", { width: WIDTH, height: HEIGHT, rx: 8 }),
    svg("text", { class: "name", x: 10, y: 20 }, cut(node.name, 14)),
    svg("text", { class: "flag", x: WIDTH - 8, y: 20 }),
    svg("text", { x: 10, y: 37 }, `${cut(node.type.split(":").pop(), 16)} · ${cut(node.process, 12)}`),
    svg("text", { class: "figures", x: 10, y: 54 }),
  );
  element.addEventListener("click", () => choose(node.name));
  element.addEventListener("keydown", ({ key }) => key === "Enter" && choose(node.name));
  return element;
}

export function drawGraph(nodes, choose) {
  boxes = new Map(nodes.map((node) => [node.name, box(node, choose)]));
  narrow.onchange = () => arrange(nodes);
  arrange(nodes);
}

function arrange(nodes) {
  const [places, join] = narrow.matches ? [stack(nodes), arc] : [layOut(nodes), route];
  const edges = nodes.flatMap(({ name, inputs }) =>
    inputs.map(({ from, take }) => svg("path", { class: `edge ${take}`, d: join(places.get(from), places.get(name)) })),
  );
  for (const [name, { x, y }] of places) boxes.get(name).setAttribute("transform", `translate(${x} ${y})`);
  graph.replaceChildren(...edges, ...boxes.values());
  const width = Math.max(...[...places.values()].map(({ x }) => x)) + WIDTH + MARGIN;
  const height = Math.max(...[...places.values()].map(({ y }) => y)) + HEIGHT + MARGIN;
  graph.setAttribute("viewBox", `0 0 ${width} ${height}`);
  Object.assign(graph.style, { width: "100%", maxWidth: `${width}px`, minWidth: `${0.85 * width}px` });
}

on("figures", ({ nodes, bottleneck }) => {
  for (const [name, element] of boxes) {
    const { rate, ms, dropped } = nodes[name];
    element.querySelector(".figures").textContent =
      `${rate?.toFixed(0) ?? "–"}/s · ${ms.toFixed(1)} ms · ${dropped} dropped`;
    element.querySelector(".flag").textContent = name === bottleneck ? "bottleneck" : "";
    element.classList.toggle("bottleneck", name === bottleneck);
  }
});
