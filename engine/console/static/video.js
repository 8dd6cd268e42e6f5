// The live picture. The next one comes only when this one has been drawn.
import { byId, html } from "./dom.js";
import { on, send } from "./link.js";

const menu = byId("view"), canvas = byId("picture"), waiting = byId("waiting");
let views = [], whileWaiting = "";
/** The header of the picture on the screen. */
export let shown = null;

const current = () => views[menu.selectedIndex] ?? null;
const watch = () => send({ type: "watch", view: document.hidden ? null : current() });

function restart() {
  shown = null;
  canvas.getContext("2d").clearRect(0, 0, canvas.width, canvas.height);
  byId("caption").textContent = "";
  waiting.textContent = current() ? whileWaiting : "No node gives an image or a mask";
  waiting.hidden = false;
  watch();
}

export function showNode(name) {
  const index = views.findIndex(([node]) => node === name);
  if (index < 0 || current()[0] === name) return;
  menu.selectedIndex = index;
  restart();
}

on("outline", (outline) => {
  const before = menu.value;
  views = outline.views;
  whileWaiting = `Waiting for a picture from this output${outline.wantsCamera ? ". Is the camera started?" : ""}`;
  const labels = views.map(([node, port]) => (port === "out" ? node : `${node}.${port}`));
  menu.replaceChildren(...labels.map((label) => html("option", {}, label)));
  // A node's only output is more likely to hold a picture than one of several.
  menu.value = labels.includes(before) ? before : (labels.findLast((label) => !label.includes(".")) ?? labels[0]);
  restart();
});

on("picture", async (picture) => {
  try {
    const bitmap = await createImageBitmap(picture.jpeg);
    if (picture.node === current()?.[0] && picture.port === current()[1]) {
      if (canvas.width !== bitmap.width || canvas.height !== bitmap.height) {
        [canvas.width, canvas.height] = [bitmap.width, bitmap.height];
      }
      canvas.getContext("2d").drawImage(bitmap, 0, 0);
      shown = picture;
      waiting.hidden = true;
      byId("caption").textContent = `frame ${picture.frame} · ${picture.width}×${picture.height}`;
    }
    bitmap.close();
  } finally {
    send({ type: "taken" });
  }
});

menu.addEventListener("change", restart);
document.addEventListener("visibilitychange", watch);
