// Pausing, stepping and seeking in a file.
import { byId } from "./dom.js";
import { on, send } from "./link.js";

const slider = byId("position");
const fast = byId("fast");
let isSeeking = false;
/** What the engine last said of the file, or null at a camera. */
export let player = null;

export const play = (action, second) => player && send({ type: "play", action, second });
const clock = (seconds) => `${Math.floor(seconds / 60)}:${(seconds % 60).toFixed(1).padStart(4, "0")}`;

on("figures", (figures) => {
  player = figures.player && { ...figures.player, isPaused: figures.state === "paused" };
  byId("player").hidden = !player;
  if (!player) return;
  byId("pause").textContent = player.isPaused ? "Play" : "Pause";
  byId("pause").disabled = byId("step").disabled = Boolean(figures.outcome);
  Object.assign(fast, { ariaPressed: player.isFast, hidden: !player.mayHurry });
  slider.max = player.length;
  if (!isSeeking) slider.value = player.time;
  showTime();
});

function showTime() {
  byId("time").textContent = `${clock(Number(slider.value))} / ${clock(player.length)}`;
}

byId("pause").addEventListener("click", () => play(player.isPaused ? "play" : "pause"));
byId("step").addEventListener("click", () => play("step"));
fast.addEventListener("click", () => play(player.isFast ? "paced" : "fast"));
slider.addEventListener("input", () => {
  isSeeking = true;
  showTime();
});
slider.addEventListener("change", () => {
  isSeeking = false;
  play("seek", Number(slider.value));
});
