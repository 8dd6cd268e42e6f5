// The chosen node's parameters, each with its help and its error.
import { byId, html, prose } from "./dom.js";
import { field, places } from "./fields.js";
import { on } from "./link.js";
import { change, editShape, impliedValueOf, valueOf, whenInForce } from "./values.js";

const SLIDE_MS = 80;
const ERROR_MS = 10_000;
const menu = byId("node");
let nodes = [];
let shapeTools = [];
let controls = new Map();

function control(node, { name, help, schema, shape }) {
  const kinds = (schema.anyOf ?? [schema]).filter((kind) => kind.type !== "null");
  const isDrawn = shapeTools.includes(shape);
  const input = isDrawn
    ? places(name, (edit) => editShape(node, name, edit))
    : field(kinds.length === 1 ? kinds[0] : {}, name, schema.$defs, shape);
  const unset = html("input", { type: "checkbox", "aria-label": `${name} unset` });
  const unsetLabel = html("span");
  const mayBeUnset = !isDrawn && kinds.length < (schema.anyOf?.length ?? 0);
  const error = html("p", { class: "error", role: "alert" });
  const waits = html("span", { class: "help" });
  const element = html(
    "div",
    { class: "control", "data-param": name },
    html(
      "div",
      { class: "heading" },
      html("strong", {}, name),
      waits,
      mayBeUnset ? html("label", {}, unset, unsetLabel) : "",
    ),
    html("div", { class: "rows" }, input.element),
    error,
    html("p", { class: "help" }, ...prose(help)),
  );
  // While `isEdited`, the fields are the user's. At all other times they are the engine's.
  let isEdited = false;
  let isSliding = false;
  let slide = null;
  let written;
  let errorAt = 0;

  const inForce = () => JSON.stringify([valueOf(node, name), impliedValueOf(node, name)]);
  function submit() {
    clearTimeout(slide);
    slide = null;
    isEdited = isSliding;
    error.textContent = "";
    written = inForce();
    change(node, name, unset.checked ? null : input.read());
  }
  function refresh(isForced = false) {
    const value = valueOf(node, name);
    const isNews = inForce() !== written;
    waits.textContent = whenInForce(node, name);
    if ((isNews && !isForced) || performance.now() - errorAt > ERROR_MS) error.textContent = "";
    if (value === undefined || isEdited || !(isNews || isForced)) return;
    written = inForce();
    unset.checked = mayBeUnset && value === null;
    unsetLabel.textContent = impliedValueOf(node, name) === null ? " unset" : " default";
    input.write(value ?? impliedValueOf(node, name));
  }
  function answered(problem) {
    error.textContent = problem ? `Not changed: ${problem}` : "";
    errorAt = performance.now();
    refresh(true);
  }
  if (isDrawn) return { element, refresh, answered };
  element.addEventListener("input", ({ target }) => {
    isEdited = true;
    isSliding = target.type === "range";
    if (target !== unset) unset.checked = false;
    if (isSliding && !(input.isGroup && input.read().includes(""))) slide ??= setTimeout(submit, SLIDE_MS);
  });
  element.addEventListener("change", ({ target }) => {
    isSliding = false;
    // Several typed fields make one value, which is sent whole: on Enter, or on leaving them.
    if (target === unset && !unset.checked) input.element.querySelector("[type=number]")?.focus();
    else if (isEdited && !(input.isGroup && (target.type === "number" || input.read().includes("")))) submit();
  });
  element.addEventListener("keydown", ({ key }) => {
    if (key === "Enter" && isEdited) submit();
    if (key === "Escape") {
      isEdited = false;
      refresh(true);
    }
  });
  element.addEventListener("focusout", ({ relatedTarget }) => isEdited && !element.contains(relatedTarget) && submit());
  return { element, refresh, answered };
}

export function tuneNode(name) {
  const node = nodes.find((each) => each.name === name);
  menu.value = name;
  controls = new Map(node.params.map((param) => [param.name, control(name, param)]));
  const about = controls.size ? node.about : `${node.about} Nothing in it can be changed while it runs.`;
  byId("controls").replaceChildren(
    html("p", { class: "help about" }, ...prose(about)),
    ...[...controls.values()].map((each) => each.element),
  );
  for (const box of document.querySelectorAll(".node")) box.classList.toggle("chosen", box.dataset.node === name);
  controls.forEach((each) => each.refresh());
}

on("outline", (outline) => {
  nodes = outline.nodes;
  shapeTools = outline.tools.filter(({ kind }) => kind === "shape").map(({ name }) => name);
  const first =
    nodes.find((node) => node.name === menu.value) ?? nodes.find((node) => node.inputs.length && node.params.length);
  menu.replaceChildren(...nodes.map((node) => html("option", {}, node.name)));
  tuneNode((first ?? nodes[0]).name);
});

on("figures", () => controls.forEach((each) => each.refresh()));

on("answer", ({ node, param, error }) => {
  if (error && param && node !== menu.value) tuneNode(node);
  if (node === menu.value) controls.get(param)?.answered(error);
});

menu.addEventListener("change", () => tuneNode(menu.value));
