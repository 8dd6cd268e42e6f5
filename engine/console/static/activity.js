// What the run has counted and said, and how its rate and its frames' age have gone.
import { byId, html } from "./dom.js";
import { on } from "./link.js";

const MAX_ENTRIES = 100;
const HISTORY_MS = 60_000;
const LATEST_MS = 6000;
const journal = byId("journal");
const latest = byId("latest");
let history = [];
let source = "";
let input = null;
let fading;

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

on("outline", (outline) => {
  if (input !== outline.input) journal.replaceChildren();
  input = outline.input;
  history = [];
  source = outline.nodes[0].source;
});

on("link", ({ isNew }) => isNew && journal.replaceChildren());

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
  for (const { serial, at, text, isWarning } of entries.filter(({ serial }) => serial > newest)) {
    const time = html("time", {}, new Date(1000 * at).toLocaleTimeString());
    journal.prepend(html("li", { class: isWarning ? "error" : "", "data-serial": serial }, time, text));
  }
  while (journal.children.length > MAX_ENTRIES) journal.lastChild.remove();
  // The newest also stands by the picture, as the answer to a button there.
  const { text, isWarning } = entries.findLast((entry) => entry.isWarning) ?? entries.at(-1);
  Object.assign(latest, { textContent: text, className: isWarning ? "error" : "" });
  clearTimeout(fading);
  fading = setTimeout(() => (latest.textContent = ""), LATEST_MS);
});
