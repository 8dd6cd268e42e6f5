// The parameters in force. They change here only when the engine says so.
import { emit, on, send } from "./link.js";

let values = {};
let pending = [];
let unanswered = new Map();

export const valueOf = (node, param) => values[node]?.[param];
export const isPending = (node, param) => pending.some((each) => each[0] === node && each[1] === param);

export function change(node, param, value) {
  const key = `${node}.${param}`;
  if (!send({ type: "change", node, param, value }))
    return emit({ type: "answer", node, param, error: "not sent, since the engine does not answer." });
  if (!unanswered.has(key)) unanswered.set(key, Promise.withResolvers());
}

export const whenAnswered = () => Promise.all([...unanswered.values()].map(({ promise }) => promise));

on("figures", (figures) => ({ values, pending } = figures));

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
