// The parameters in force. They change here only when the engine says so.
import { emit, on, send } from "./link.js";

let values = {};
let implied = {};
let pending = [];
let deferred = [];
let unanswered = new Map();

export const valueOf = (node, param) => values[node]?.[param];
/** What is in force while the parameter is unset, if its node says. */
export const impliedValueOf = (node, param) => implied[node]?.[param] ?? null;
const isAmong = (list, node, param) => list.some((each) => each[0] === node && each[1] === param);

/** When a change takes effect, if it has not yet. */
export function whenInForce(node, param) {
  if (isAmong(deferred, node, param)) return "from the next run";
  return isAmong(pending, node, param) ? "from the next frame" : "";
}

export const change = (node, param, value) => ask({ type: "change", node, param, value });
/** `edit` has a shape's `name`, and its new `points` or `new_name`. Without a name, it adds a shape. */
export const editShape = (node, param, edit) => ask({ type: "shape", node, param, ...edit });

function ask(request) {
  const { node, param } = request;
  const key = `${node}.${param}`;
  if (!send(request))
    return emit({ type: "answer", node, param, error: "not sent, since the engine does not answer." });
  if (!unanswered.has(key)) unanswered.set(key, Promise.withResolvers());
}

export const whenAnswered = () => Promise.all([...unanswered.values()].map(({ promise }) => promise));

on("figures", (figures) => ({ values, implied, pending, deferred } = figures));

on("answer", ({ node, param, value }) => {
  if (value !== undefined) (values[node] ??= {})[param] = value;
  unanswered.get(`${node}.${param}`)?.resolve();
  unanswered.delete(`${node}.${param}`);
});

on("link", () => {
  for (const key of [...unanswered.keys()]) {
    const [node, param] = key.split(".");
    emit({ type: "answer", node, param, error: "it may not have arrived, since the engine stopped answering." });
  }
});
