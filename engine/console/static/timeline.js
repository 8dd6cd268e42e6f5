// The events on a file's timeline, and the list of results that the user may correct.
import { byId, html } from "./dom.js";
import { on, send } from "./link.js";
import { clock, seek } from "./player.js";

const strip = byId("moments");
let span = null;
let timeline = { items: [], moments: [] };
let drawnFor = "";

const share = (time) => `${(100 * (time - span.start)) / (span.end - span.start || 1)}%`;

function goTo(time) {
  seek(time);
  byId("screen").scrollIntoView({ block: "nearest" });
}

function tick({ time, title, value, choices }) {
  const label = value ? `${title}: ${value}` : title;
  const button = html("button", { title: label, "aria-label": label, "data-choice": choices?.indexOf(value) });
  button.style.left = share(time);
  button.addEventListener("click", () => goTo(time));
  return button;
}

function row({ node, key, title, time, found, value, choices }) {
  const go = html("button", {}, clock(time));
  const menu = html("select", { "aria-label": title }, ...choices.map((choice) => html("option", {}, choice)));
  const note = html("span", { class: "help" }, value === found ? "" : `corrected by you from ${found}`);
  menu.value = value;
  go.addEventListener("click", () => goTo(time));
  menu.addEventListener("change", () => send({ type: "correct", node, key, value: menu.value }));
  return html("li", { "data-choice": choices.indexOf(value) }, go, html("span", {}, title, " ", note), menu);
}

function drawStrip() {
  drawnFor = `${span?.start}/${span?.end}`;
  strip.replaceChildren(...(span ? [...timeline.moments, ...timeline.items].map(tick) : []));
}

function drawList() {
  const focused = [...byId("items").querySelectorAll("select")].indexOf(document.activeElement);
  byId("review").hidden = !timeline.items.length;
  byId("items").replaceChildren(...timeline.items.map(row));
  byId("items").querySelectorAll("select")[focused]?.focus({ preventScroll: true });
}

on("span", (news) => {
  span = news;
  byId("reached").style.width = share(span.reached);
  byId("cut").hidden = !span.isCutShort;
  if (drawnFor !== `${span.start}/${span.end}`) drawStrip();
});

on("timeline", (news) => {
  timeline = news;
  drawStrip();
  drawList();
});

// A refused correction must not stay in its menu.
on("answer", ({ error }) => error && drawList());
