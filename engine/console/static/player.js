// Playing, stepping and scrubbing through a file's run. The page fetches each picture, and the run knows nothing of it.
import { byId } from "./dom.js";
import { emit, on, token, unpack } from "./link.js";
import { currentView, showStill } from "./video.js";

/** The wait before asking again for a frame that the run has not reached. */
const RETRY_MS = 100;
const slider = byId("position");
/** The timeline's `start` and `end` and how far the run has `reached`, in seconds; null unless it is a file's. */
export let player = null;
let input = null;
let time = 0;
let steps = 0;
/** While it plays: the moment on the page's clock at which the time 0 would have been shown. */
let origin = null;
let isStale = false;
let isFetching = false;
let isAtEnd = false;
let isNew = true;
let timer;
let parameters = "";

export const clock = (seconds) => {
  const tenths = Math.floor(10 * Math.max(seconds, 0) + 1e-3);
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
};

/** The header of a picture with its JPEG, or null if the engine does not answer. */
export async function fetchStill(query) {
  const answer = await fetch(`still?${new URLSearchParams({ token, ...query })}`).catch(() => null);
  const data = answer?.ok && (await answer.arrayBuffer().catch(() => null));
  return data ? unpack(data) : null;
}

export function pause() {
  origin = null;
  clearTimeout(timer);
  showPosition();
}

function play() {
  if (isAtEnd) time = player.start;
  origin = performance.now() - 1000 * time;
  refresh();
}

/** Show the frame at this time. It goes on playing if it was. */
export function seek(second) {
  time = second;
  steps = 0;
  if (origin !== null) origin = performance.now() - 1000 * time;
  refresh();
}

function step(by) {
  pause();
  steps += by;
  refresh();
}

/** Fetch the wanted picture. Only one request is under way at a time, so a drag shows the newest place and no queue. */
async function refresh() {
  clearTimeout(timer);
  isStale = true;
  showPosition();
  if (isFetching) return;
  isFetching = true;
  try {
    while (isStale && player && currentView()) {
      isStale = false;
      await showWanted();
    }
  } finally {
    isFetching = false;
  }
}

async function showWanted() {
  const [node, port] = currentView();
  const asked = { input, node, port, time, step: steps };
  const still = await fetchStill(asked);
  const isCurrent = time === asked.time && input === asked.input;
  if (!still || still.is_pending) {
    if (still && isCurrent) await showStill({ absence: "The run has not reached this frame yet" }, true);
    timer = setTimeout(() => (origin === null ? refresh() : seek(time)), RETRY_MS);
    return;
  }
  await showStill({ node, port, ...still });
  if (time !== asked.time || input !== asked.input || still.time === undefined) return;
  steps -= asked.step;
  time = still.time;
  isAtEnd = still.is_last;
  if (isAtEnd) origin = null;
  showPosition();
  if (origin !== null) timer = setTimeout(advance, Math.max(origin + 1000 * still.next_time - performance.now(), 4), still);
}

/** A slow link or page skips frames, and keeps time. Where the run is slower than the clip, the clock waits for it. */
function advance({ next_time: next }) {
  const due = (performance.now() - origin) / 1000;
  const limit = Math.max(next, player?.reached ?? 0);
  if (due > limit) return seek(limit);
  time = Math.max(due, next);
  refresh();
}

function showPosition() {
  if (!player) return;
  byId("pause").textContent = origin === null ? "Play" : "Pause";
  Object.assign(slider, { min: player.start, max: player.end, value: time });
  byId("time").textContent = `${clock(time)} / ${clock(player.end)}`;
}

on("outline", (outline) => {
  if (input === outline.input) return;
  input = outline.input;
  player = null;
  isNew = true;
  time = steps = 0;
  pause();
});

on("figures", (figures) => {
  player = figures.player;
  byId("player").hidden = !player;
  if (!player) return;
  emit({ type: "span", ...player });
  const news = JSON.stringify(figures.values);
  if (isNew) {
    isAtEnd = false;
    if (figures.awaitsSelection) refresh();
    else play();
  } else if (news !== parameters) refresh();
  isNew = false;
  parameters = news;
  showPosition();
});

on("view", refresh);

byId("pause").addEventListener("click", () => (origin === null ? play() : pause()));
byId("back").addEventListener("click", () => step(-1));
byId("step").addEventListener("click", () => step(1));
slider.addEventListener("input", () => {
  const second = Number(slider.value);
  pause();
  seek(second);
});

document.addEventListener("keydown", (event) => {
  const isTyping = event.target !== slider && event.target.matches("input, select, textarea");
  if (!player || isTyping || event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key === "ArrowLeft" || event.key === "ArrowRight") step(event.key === "ArrowLeft" ? -1 : 1);
  else if (event.key === " " && !event.target.matches("button, a")) byId("pause").click();
  else return;
  event.preventDefault();
});
document.addEventListener("visibilitychange", () => document.hidden && pause());
