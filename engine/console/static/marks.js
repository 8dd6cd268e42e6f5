// The boxes and points that nodes' parameters mark, such as the target and the hoop. They are dashed in other frames.
import { byId, svg } from "./dom.js";
import { on } from "./link.js";
import { percent } from "./shapes.js";
import { isAimable, shown, shownSource } from "./video.js";

let marks = [];
let drawn = "";

function figure({ label, box: [x, y, w, h], frame }) {
  const [left, top] = [percent(x / shown.width), percent(y / shown.height)];
  const isElsewhere = frame !== null && frame !== shown.frame;
  const outline = w
    ? svg("rect", { x: left, y: top, width: percent(w / shown.width), height: percent(h / shown.height) })
    : svg("circle", { cx: left, cy: top, r: 8 });
  const text = svg("text", { x: left, y: top, dy: y / shown.height > 0.1 ? -10 : 28 });
  text.textContent = isElsewhere ? `${label} in frame ${frame}` : label;
  return svg("g", { "data-mark": label, class: isElsewhere ? "elsewhere" : "" }, outline, text);
}

function draw() {
  const own = isAimable() ? marks.filter(({ source }) => source === shownSource()) : [];
  const drawing = JSON.stringify(own.map((mark) => [mark, mark.frame === shown.frame, shown.width]));
  if (drawing !== drawn) byId("marks").replaceChildren(...own.map(figure));
  drawn = drawing;
}

on("figures", (figures) => {
  marks = figures.marks;
  draw();
});
on("shown", draw);
