// The large picture. The next one comes only when this one has been drawn.
import { byId, html, paint } from "./dom.js";
import { emit, on, send } from "./link.js";

/** A picture that has not been renewed for this long is dimmed. */
export const OLD_MS = 2500;
const menu = byId("view");
const canvas = byId("picture");
const waiting = byId("waiting");
let outline = { views: [] };
let cameAt = 0;
let isHeld = false;
let isReviewed = false;
let missed = null;
/** The header of the picture on the screen. */
export let shown = null;

export const currentView = () => outline.views[menu.selectedIndex] ?? null;
const watch = () => send({ type: "watch", view: document.hidden ? null : currentView(), is_visible: !document.hidden });
const labelOf = ([node, port]) => (port === "out" ? node : `${node}.${port}`);

/** Whether a point of the picture on the screen is that point of the source's. */
export const isAimable = () =>
  Boolean(shown?.has_source_size && !outline.nodes.find(({ name }) => name === shown.node).movesPixels);

/** The source whose frame is on the screen. */
export const shownSource = () => outline.nodes.find(({ name }) => name === shown?.node)?.source;

/** The mean colour of a few pixels round a point, which is given in fractions of the picture. */
export function colourAt([x, y]) {
  const corner = (share, length) => Math.max(Math.min(Math.round(share * length) - 1, length - 3), 0);
  const { data } = canvas.getContext("2d").getImageData(corner(x, canvas.width), corner(y, canvas.height), 3, 3);
  const mean = (channel) => data.reduce((sum, level, at) => sum + (at % 4 === channel ? level : 0), 0) / 9;
  return { red: mean(0), green: mean(1), blue: mean(2) };
}

/** Keep the picture as it is, for a drag. */
export function hold(isOn) {
  isHeld = isOn;
  if (!isOn && missed && !isReviewed) draw(missed);
}

function restart() {
  shown = missed = null;
  canvas.getContext("2d").clearRect(0, 0, canvas.width, canvas.height);
  byId("caption").textContent = "";
  waiting.textContent = !currentView()
    ? "No node gives an image or a mask"
    : `No picture from this output${outline.wantsCamera ? ". Is the camera started?" : ""}`;
  watch();
  emit({ type: "shown" });
  emit({ type: "view" });
}

export function showNode(name) {
  const view = outline.views.find(([node]) => node === name);
  if (view && currentView()[0] !== name) showView(view);
}

export function showView(view) {
  menu.value = labelOf(view);
  restart();
}

/** Show a frame of a file's run, or why there is none. While one is awaited, the last picture stays, dimmed. */
export async function showStill(still, isAwaited = false) {
  if (still.absence) {
    if (!isAwaited) canvas.getContext("2d").clearRect(0, 0, canvas.width, canvas.height);
    byId("caption").textContent = still.frame === undefined ? "" : `frame ${still.frame}`;
    waiting.textContent = still.absence;
    shown = null;
    emit({ type: "shown" });
  } else await draw(still);
  canvas.classList.toggle("old", isAwaited);
}

async function draw(picture) {
  const isWanted = () =>
    picture.input === outline.input && picture.node === currentView()?.[0] && picture.port === currentView()[1];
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

on("picture", async (picture) => {
  if (picture.is_small) return;
  try {
    if (!isReviewed) await draw(picture);
  } finally {
    send({ type: "taken" });
  }
});

on("figures", ({ state, player }) => {
  isReviewed = Boolean(player);
  document.body.classList.toggle("reviewed", isReviewed);
  if (isReviewed) return;
  if (state !== "running") cameAt = performance.now();
  const isOld = Boolean(shown) && performance.now() - cameAt > OLD_MS;
  canvas.classList.toggle("old", isOld);
  if (shown) waiting.textContent = isOld ? "This output gives no new picture" : "";
});

// A `taken` that was due during a stall was never sent.
on("link", ({ cause, isNew }) => cause || isNew || send({ type: "taken" }));

menu.addEventListener("change", restart);
document.addEventListener("visibilitychange", watch);
