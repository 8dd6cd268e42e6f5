// The heading, the state with its cause, and the outcome.
import { byId, count, html } from "./dom.js";
import { on, send, token } from "./link.js";

export const STATES = {
  queued: "Waiting its turn",
  starting: "Starting",
  running: "Running",
  stalled: "Stalled",
  done: "Done",
  stopped: "Stopped",
  failed: "Failed",
  refused: "Refused",
};
const LINK = {
  silent: ["No answer", "The engine does not answer: it is suspended, or the link to it has stalled."],
  cut: ["Disconnected", "The link to the engine is cut. Trying again."],
  exited: ["Ended", "The engine has exited."],
  replaced: ["Replaced", "Another run has this address now. Open the URL that it printed."],
};
let mode = "";
let figures = null;
let lost = null;
let listed = "";

function show() {
  const hasEnded = Boolean(figures?.outcome) && lost !== "replaced";
  const [label, cause] = lost ? LINK[lost] : [STATES[figures?.state] ?? "Connecting", ""];
  byId("state").textContent = hasEnded ? STATES[figures.state] : label;
  document.body.dataset.state = lost && !hasEnded ? "offline" : (figures?.state ?? "");
  byId("notice").textContent = [(!lost || hasEnded) && figures?.cause, cause].filter(Boolean).join(" ");
  for (const part of document.querySelectorAll(".remote")) part.inert = Boolean(lost);
  if (!figures) return;
  const { frames, dropped, restarts } = figures;
  const totals = [
    mode,
    count(frames, "frame"),
    `${dropped.toLocaleString()} dropped`,
    restarts && count(restarts, "restart"),
  ];
  byId("totals").textContent = totals.filter(Boolean).join(" · ");
}

function showOutcome({ outcome, state, frames }) {
  byId("outcome").hidden = !outcome;
  const listing = JSON.stringify(outcome);
  if (listing === listed) return;
  listed = listing;
  if (!outcome) return;
  const link = ({ name, path }) =>
    html(
      "a",
      {
        class: "button",
        target: "_blank",
        href: `results/${token}/${path.split("/").map(encodeURIComponent).join("/")}`,
      },
      name,
    );
  const where = outcome.folder ? `Results are in ${outcome.folder}` : "Nothing was written.";
  byId("summary").replaceChildren(
    html("p", {}, `${STATES[state]}: ${count(frames, "frame")} in ${outcome.seconds.toFixed(1)} s. ${where}`),
    ...Object.entries(outcome.findings).map(([node, text]) => html("p", {}, html("strong", {}, `${node}: `), text)),
  );
  byId("files").replaceChildren(
    ...outcome.files.map(link),
    outcome.unlisted ? `and ${count(outcome.unlisted, "other")}` : "",
  );
}

on("outline", (outline) => {
  mode = outline.mode;
  document.title = byId("title").textContent = [outline.title, outline.input].filter(Boolean).join(" · ");
  byId("download").download = outline.title.replace(/(\.\w+)?$/, "-tuned.yaml");
});

on("figures", (news) => {
  figures = news;
  show();
  showOutcome(news);
  byId("deferred").hidden = !news.deferred.length;
});

on("link", ({ cause }) => {
  lost = cause;
  show();
});

byId("again").addEventListener("click", () => send({ type: "again" }));
byId("apply").addEventListener("click", () => send({ type: "again" }));
