// A tile for each of several inputs. The chosen one fills the rest of the page, and is kept in the page's address.
import { byId, html, paint } from "./dom.js";
import { on, send } from "./link.js";
import { fetchStill } from "./player.js";
import { STATES } from "./status.js";
import { OLD_MS } from "./video.js";

const grid = byId("grid");
let tiles = new Map();

function tile(name) {
  const canvas = html("canvas", { width: 16, height: 9 });
  const label = html("span", { class: "help" });
  const element = html("button", { class: "tile", "data-input": name }, canvas, html("strong", {}, name), label);
  element.addEventListener("click", () => {
    send({ type: "choose", input: name });
    byId("video").scrollIntoView({ block: "nearest" });
  });
  return { element, canvas, label, cameAt: -Infinity };
}

async function show(own, jpeg) {
  await paint(own.canvas, jpeg);
  Object.assign(own, { cameAt: performance.now(), pictureRun: own.run });
  own.canvas.classList.remove("old");
}

/** A file may have ended before the page was open, and sends no pictures then. */
async function showFirstFrame(name, own) {
  own.fetchedRun = own.run;
  const still = await fetchStill({ input: name });
  if (still?.jpeg.size) await show(own, still.jpeg);
}

on("figures", ({ inputs, input }) => {
  if (inputs.map(({ name }) => name).join("/") !== [...tiles.keys()].join("/")) {
    tiles = new Map(inputs.map(({ name }) => [name, tile(name)]));
    grid.replaceChildren(...[...tiles.values()].map(({ element }) => element));
  }
  if (inputs.length) history.replaceState(null, "", `#${encodeURIComponent(input)}`);
  for (const { name, state, cause, frames, dropped, run } of inputs) {
    const own = Object.assign(tiles.get(name), { run });
    const isFrozen = state === "running" && performance.now() - own.cameAt > OLD_MS;
    Object.assign(own.element, { title: cause, ariaPressed: name === input }).dataset.state = state;
    own.canvas.classList.toggle("old", isFrozen || own.pictureRun !== run || !["running", "done"].includes(state));
    const counts = [frames.toLocaleString(), dropped && `${dropped.toLocaleString()} dropped`];
    own.label.textContent = [STATES[state], ...counts].filter(Boolean).join(" · ");
    if (state === "done" && own.pictureRun !== run && own.fetchedRun !== run) showFirstFrame(name, own);
  }
});

on("picture", async (picture) => {
  if (!picture.is_small) return;
  try {
    if (tiles.has(picture.input)) await show(tiles.get(picture.input), picture.jpeg);
  } finally {
    send({ type: "taken" });
  }
});
