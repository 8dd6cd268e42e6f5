// The large picture. The next one comes only when this one has been drawn.
import { byId, html, paint } from "./dom.js";
import { emit, on, send } from "./link.js";

const OLD_MS = 2500;
const menu = byId("view");
const canvas = byId("picture");
const waiting = byId("waiting");
let outline = { views: [] };
let cameAt = 0;
let isHeld = false;
let missed = null;
/** The header of the picture on the screen. */
export let shown = null;

const current = () => outline.views[menu.selectedIndex] ?? null;
const watch = () => send({ type: "watch", view: document.hidden ? null : current(), is_visible: !document.hidden });
const labelOf = ([node, port]) => (port === "out" ? node : `${node}.${port}`);

/** Whether a point of the picture on the screen is that point of the source's. */
export const isAimable = () =>
  Boolean(shown?.has_source_size && !outline.nodes.find(({ name }) => name === shown.node).movesPixels);

/** Keep the picture as it is, for a drag. */
export function hold(isOn) {
  isHeld = isOn;
  if (!isOn && missed) draw(missed);
}

function restart() {
  shown = missed = null;
  canvas.getContext("2d").clearRect(0, 0, canvas.width, canvas.height);
  byId("caption").textContent = "";
  waiting.textContent = !current()
    ? "No node gives an image or a mask"
    : `No picture from this output${outline.wantsCamera ? ". Is the camera started?" : ""}`;
  watch();
  emit({ type: "shown" });
}

export function showNode(name) {
  const index = outline.views.findIndex(([node]) => node === name);
  if (index < 0 || current()[0] === name) return;
  menu.selectedIndex = index;
  restart();
}

async function draw(picture) {
  const isWanted = () =>
    picture.input === outline.input && picture.node === current()?.[0] && picture.port === current()[1];
  cameAt = performance.now();
  missed = picture;
  if (!(await paint(canvas, picture.jpeg, () => isWanted() && !isHeld))) return;
  shown = picture;
  missed = null;
  waiting.textContent = "";
  byId("frame").style.setProperty("--aspect", canvas.width / canvas.height);
  byId("caption").textContent = `frame ${picture.frame} · ${picture.width}×${picture.height}`;
  emit({ type: "shown" });
}

on("outline", (news) => {
  const before = menu.value;
  const labels = news.views.map(labelOf);
  outline = news;
  menu.replaceChildren(...labels.map((label) => html("option", {}, label)));
  menu.value = labels.includes(before) ? before : labelOf(news.firstView ?? []);
  restart();
});

on("picture", (picture) => picture.is_small || draw(picture).finally(() => send({ type: "taken" })));

on("figures", ({ state }) => {
  if (state !== "running") cameAt = performance.now();
  const isOld = Boolean(shown) && performance.now() - cameAt > OLD_MS;
  canvas.classList.toggle("old", isOld);
  if (shown) waiting.textContent = isOld ? "This output gives no new picture" : "";
});

// A `taken` that was due during a stall was never sent.
on("link", ({ cause, isNew }) => cause || isNew || send({ type: "taken" }));

menu.addEventListener("change", restart);
document.addEventListener("visibilitychange", watch);
