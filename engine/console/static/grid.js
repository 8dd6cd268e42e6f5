// A tile for each of several inputs. The chosen one fills the rest of the page.
import { byId, html, paint } from "./dom.js";
import { on, send } from "./link.js";
import { STATES } from "./status.js";

const grid = byId("grid");
let tiles = new Map();
let chosen = null;

function tile(name) {
  const canvas = html("canvas", { width: 16, height: 9 });
  const state = html("span", { class: "help" });
  const element = html("button", { class: "tile", "data-input": name }, canvas, html("strong", {}, name), state);
  element.addEventListener("click", () => send({ type: "choose", input: name }));
  return { element, canvas, state };
}

on("figures", ({ inputs, input }) => {
  if (inputs.map(({ name }) => name).join("/") !== [...tiles.keys()].join("/")) {
    tiles = new Map(inputs.map(({ name }) => [name, tile(name)]));
    grid.replaceChildren(...[...tiles.values()].map(({ element }) => element));
  }
  chosen = input;
  for (const { name, state, cause, frames, dropped } of inputs) {
    const { element, state: label } = tiles.get(name);
    Object.assign(element, { title: cause, ariaPressed: name === input }).dataset.state = state;
    label.textContent = `${STATES[state]} · ${frames.toLocaleString()}${dropped ? ` · ${dropped.toLocaleString()} dropped` : ""}`;
  }
});

on("picture", async (picture) => {
  if (!picture.is_small) return;
  try {
    if (tiles.has(picture.input)) await paint(tiles.get(picture.input).canvas, picture.jpeg);
  } finally {
    send({ type: "taken" });
  }
});

on("link", ({ isNew }) => isNew && tiles.has(chosen) && send({ type: "choose", input: chosen }));
