// What the run has counted and said, and how its rate and its frames' age have gone.
import { byId, html } from "./dom.js";
import { on } from "./link.js";
import { clock, player, seek } from "./player.js";

const MAX_ENTRIES = 100;
const HISTORY_MS = 60_000;
const LATEST_MS = 6000;
const journal = byId("journal");
const latest = byId("latest");
let history = [];
let source = "";

function chart(id, key, unit) {
  const values = history.map((each) => each[key]);
  const top = Math.max(...values, 1);
  const now = history.at(-1);
  const points = history.map(
    (each) => `${100 - (100 * (now.at - each.at)) / HISTORY_MS},${20 - (19 * each[key]) / top}`,
  );
  byId(id).querySelector("polyline").setAttribute("points", points.join(" "));
  byId(id).querySelector("output").textContent =
    `${now[key].toFixed(0)} ${unit} (most ${Math.max(...values).toFixed(0)})`;
}

function countRow({ node, name, labels, value }) {
  const what = labels.length ? `${labels.join(" · ")}${name === "events" ? "" : ` · ${name}`}` : `${node} · ${name}`;
  return html(
    "tr",
    {},
    html("td", {}, what),
    html("td", {}, value.toLocaleString(undefined, { maximumFractionDigits: 1 })),
  );
}

/** In a file, an event has its time there, and leads to it. */
function entryRow({ serial, at, time, text, isWarning }) {
  const isInFile = player && time !== null;
  const when = html("time", {}, isInFile ? clock(time) : new Date(1000 * at).toLocaleTimeString());
  const row = html("li", { class: isWarning ? "error" : "", "data-serial": serial }, when, text);
  if (isInFile) {
    row.classList.add("timed");
    row.addEventListener("click", () => seek(time));
  }
  return row;
}

function flash(element, text) {
  element.textContent = text;
  clearTimeout(element.fading);
  element.fading = setTimeout(() => (element.textContent = ""), LATEST_MS);
}

// A refusal floats over the page, since on a phone its parameter is out of sight.
on("answer", ({ error }) => flash(byId("refusal"), error ? `Not changed: ${error}` : ""));

on("outline", (outline) => {
  journal.replaceChildren();
  latest.textContent = "";
  history = [];
  source = outline.nodes[0].source;
});

on("figures", ({ nodes, age, totals, state }) => {
  byId("counts").replaceChildren(...totals.map(countRow));
  if (nodes[source].rate === null || !["running", "stalled"].includes(state)) return;
  const at = performance.now();
  history = [...history.filter((each) => at - each.at < HISTORY_MS), { at, rate: nodes[source].rate, age: 1000 * age }];
  chart("rate", "rate", "frames/s");
  chart("age", "age", "ms");
});

on("journal", ({ entries }) => {
  const newest = Number(journal.firstChild?.dataset.serial ?? 0);
  journal.prepend(...entries.filter(({ serial }) => serial > newest).reverse().map(entryRow));
  while (journal.children.length > MAX_ENTRIES) journal.lastChild.remove();
  // The newest also stands by the picture, as the answer to a button there.
  const { text, isWarning } = entries.findLast((entry) => entry.isWarning) ?? entries.at(-1);
  latest.className = isWarning ? "error" : "";
  flash(latest, text);
});
