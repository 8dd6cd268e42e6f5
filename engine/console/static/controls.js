// The chosen node's parameters, each with its help and its error.
import { byId, html } from "./dom.js";
import { field } from "./fields.js";
import { on, send } from "./link.js";

const SETTLE_MS = 2000, SLIDE_MS = 80;
const menu = byId("node");
let nodes = [], values = {}, controls = new Map();

function control(node, { name, help, schema }) {
  const kinds = (schema.anyOf ?? [schema]).filter((kind) => kind.type !== "null");
  const input = field(kinds.length === 1 ? kinds[0] : {}, name, schema.$defs);
  const unset = html("input", { type: "checkbox", "aria-label": `${name} unset` });
  const mayBeUnset = kinds.length < (schema.anyOf?.length ?? 0);
  const error = html("p", { class: "error", role: "alert" });
  const element = html(
    "div", { class: "control", "data-param": name },
    html("div", { class: "heading" }, html("strong", {}, name), mayBeUnset ? html("label", {}, unset, " unset") : ""),
    html("div", { class: "rows" }, input.element), error, html("p", { class: "help" }, help),
  );
  let editedAt = -Infinity, timer = null;

  function submit() {
    timer = null;
    send({ type: "change", node, param: name, value: unset.checked ? null : input.read() });
  }
  function edited({ target }) {
    editedAt = performance.now();
    if (target !== unset) unset.checked = false;
    element.classList.toggle("unset", unset.checked);
    timer ??= setTimeout(submit, SLIDE_MS);
  }
  function write(value) {
    const isTyping = element.contains(document.activeElement) && document.activeElement.matches("[type=number], [type=text], select");
    if (value === undefined || isTyping || error.textContent || performance.now() - editedAt < SETTLE_MS) return;
    unset.checked = value === null;
    element.classList.toggle("unset", unset.checked);
    input.write(value);
  }
  element.addEventListener("change", edited);
  element.addEventListener("input", (event) => event.target.type === "range" && edited(event));
  return { element, error, write };
}

const refresh = () => controls.forEach(({ write }, name) => write(values[menu.value]?.[name]));

export function tuneNode(name) {
  const node = nodes.find((each) => each.name === name);
  menu.value = name;
  controls = new Map(node.params.map((param) => [param.name, control(name, param)]));
  const about = controls.size ? node.about : `${node.about} Nothing in it can be changed while it runs.`;
  byId("controls").replaceChildren(html("p", { class: "help about" }, about), ...[...controls.values()].map((each) => each.element));
  for (const box of document.querySelectorAll(".node")) box.classList.toggle("chosen", box.dataset.node === name);
  refresh();
}

on("outline", (outline) => {
  nodes = outline.nodes;
  const first = nodes.find((node) => node.name === menu.value) ?? nodes.find((node) => node.inputs.length && node.params.length);
  menu.replaceChildren(...nodes.map((node) => html("option", {}, node.name)));
  tuneNode((first ?? nodes[0]).name);
});

on("figures", (figures) => {
  values = figures.values;
  refresh();
});

on("answer", ({ node, param, error }) => {
  if (node === menu.value) controls.get(param).error.textContent = error ?? "";
});

menu.addEventListener("change", () => tuneNode(menu.value));
