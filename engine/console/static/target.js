// Choosing the target with a box or a click, or marking the hoop, by mouse or touch.
import { byId } from "./dom.js";
import { on, send } from "./link.js";
import { shown } from "./video.js";

const CLICK_SLACK = 6;
const canvas = byId("picture"), band = byId("band"), hoop = byId("hoop");
let nodes = [], drag = null;

const takers = (kind) => nodes.filter((node) => node.accepts.includes(kind));

function deliver(kind, message, picture) {
  const source = nodes.find((node) => node.name === picture?.node)?.source;
  for (const node of takers(kind)) {
    if (!source || node.source === source) send({ type: "send", node: node.name, gesture: kind, message });
  }
}

/** The source pixel under the pointer; the picture is letterboxed inside the canvas. */
function pixel({ clientX, clientY }, { width, height }) {
  const area = canvas.getBoundingClientRect();
  const scale = Math.min(area.width / canvas.width, area.height / canvas.height);
  const along = (offset, room, used, size) => Math.min(Math.max((offset - (room - used) / 2) / used, 0), 1) * size;
  return {
    x: along(clientX - area.left, area.width, canvas.width * scale, width),
    y: along(clientY - area.top, area.height, canvas.height * scale, height),
  };
}

const between = (a, b) => ({ x: Math.min(a.x, b.x), y: Math.min(a.y, b.y), w: Math.abs(a.x - b.x), h: Math.abs(a.y - b.y) });

const marksHoop = () => hoop.ariaPressed === "true";

/** Say what the next drag means. */
function aim(atHoop) {
  const ways = [takers("select").length && "Drag a box", takers("click").length && "click"].filter(Boolean);
  hoop.ariaPressed = atHoop;
  canvas.classList.toggle("aimable", atHoop || ways.length > 0);
  byId("hint").textContent = atHoop ? "Drag a box round the ring." : ways.length ? `${ways.join(" or ")} to choose the target.` : "";
}

function endDrag() {
  drag = null;
  band.hidden = true;
}

canvas.addEventListener("pointerdown", (event) => {
  if (!shown || event.button || !event.isPrimary || !canvas.classList.contains("aimable")) return;
  canvas.setPointerCapture(event.pointerId);
  drag = { start: event, picture: shown };
});

canvas.addEventListener("pointermove", (event) => {
  if (!drag || !event.isPrimary) return;
  const { x, y, w, h } = between(drag.start, event), area = canvas.getBoundingClientRect();
  Object.assign(band.style, { left: `${x - area.left}px`, top: `${y - area.top}px`, width: `${w}px`, height: `${h}px` });
  band.hidden = false;
});

canvas.addEventListener("pointerup", (event) => {
  if (!drag || !event.isPrimary) return;
  const { start } = drag, picture = shown ?? drag.picture, moved = between(start, event);
  const box = between(pixel(start, picture), pixel(event, picture));
  if (Math.max(moved.w, moved.h) < CLICK_SLACK) {
    if (!marksHoop()) deliver("click", { ...pixel(event, picture), frame: picture.frame }, picture);
  } else if (box.w >= 1 && box.h >= 1) {
    deliver(marksHoop() ? "hoop" : "select", { box, frame: picture.frame }, picture);
    aim(false);
  }
  endDrag();
});

canvas.addEventListener("pointercancel", endDrag);

byId("keys").addEventListener("click", ({ target }) => {
  if (target.dataset.key) deliver("key", { key: target.dataset.key }, shown);
});

hoop.addEventListener("click", () => aim(!marksHoop()));

on("outline", (outline) => {
  nodes = outline.nodes;
  aim(false);
  hoop.hidden = !takers("hoop").length;
  byId("keys").hidden = !takers("key").length;
});
