// An input for a JSON schema: {element, read(), write(value), isGroup}.
import { html } from "./dom.js";

const BOX = ["x", "y", "width", "height"];

export function field(schema, label, definitions, shape) {
  if (schema.$ref) return field(definitions[schema.$ref.split("/").pop()], label, definitions, shape);
  if (schema.enum || "const" in schema) return choice(schema.enum ?? [schema.const], label);
  if (schema.type === "boolean") return toggle(label);
  if (schema.type === "integer" || schema.type === "number") return number(schema, label);
  if (!schema.prefixItems) return literal(label);
  const names = shape === "box" ? BOX : schema.prefixItems.map((_, index) => index + 1);
  const parts = schema.prefixItems.map((item, index) => field(item, `${label} ${names[index]}`, definitions));
  const rows = parts.map(({ element }, index) =>
    shape ? html("label", { class: "row" }, names[index], element) : element,
  );
  return {
    element: html("div", { class: shape ? "rows box" : "rows" }, ...rows),
    read: () => parts.map((part) => part.read()),
    write: (values) => parts.forEach((part, index) => part.write(values?.[index] ?? null)),
    isGroup: true,
  };
}

/** Named shapes, which are drawn on the picture, and renamed or removed here. `edit` takes one shape's change. */
export function places(label, edit) {
  const element = html("div", { class: "rows" });
  let rows = new Map();
  function row(name) {
    const text = html("input", { type: "text", maxlength: 64, "aria-label": `${label} ${name}`, value: name });
    const remove = html("button", { "aria-label": `Remove ${name}` }, "Remove");
    text.addEventListener("change", () => {
      edit({ name, new_name: text.value });
      text.value = name; // The row is replaced if the engine agrees.
    });
    remove.addEventListener("click", () => edit({ name, points: [] }));
    return html("div", { class: "row" }, text, remove);
  }
  /** Rows that stay are not touched, since a name may be half typed in one. */
  function write(value) {
    const names = Object.keys(value ?? {}).filter((name) => value[name]);
    for (const [name, made] of rows) if (!names.includes(name)) made.remove();
    rows = new Map(names.map((name) => [name, rows.get(name) ?? row(name)]));
    [...rows.values()].forEach((made, at) => made.parentNode || element.insertBefore(made, element.children[at] ?? null));
  }
  return { element, write };
}

function choice(values, label) {
  const element = html("select", { "aria-label": label }, ...values.map((value) => html("option", {}, String(value))));
  const write = (value) => (element.selectedIndex = values.indexOf(value));
  return { element, read: () => values[element.selectedIndex], write };
}

function toggle(label) {
  const element = html("input", { type: "checkbox", "aria-label": label });
  return { element, read: () => element.checked, write: (value) => (element.checked = Boolean(value)) };
}

function number(schema, label) {
  const min = schema.minimum ?? schema.exclusiveMinimum;
  const max = schema.maximum ?? schema.exclusiveMaximum;
  const isWhole = schema.type === "integer";
  const box = html("input", {
    type: "number",
    min,
    max,
    step: isWhole ? 1 : "any",
    placeholder: "unset",
    "aria-label": label,
  });
  const step = isWhole ? 1 : 10 ** Math.floor(Math.log10((max - min) / 100));
  const sliders =
    max - min <= 2000 ? [html("input", { type: "range", min, max, step, "aria-label": `${label} slider` })] : [];
  for (const slider of sliders) {
    slider.addEventListener("input", () => (box.value = slider.value));
    box.addEventListener("input", () => (slider.value = box.value));
  }
  return {
    element: html("div", { class: "row" }, ...sliders, box),
    read: () => (box.value === "" ? "" : Number(box.value)),
    write(value) {
      box.value = value ?? "";
      for (const slider of sliders) slider.value = value ?? min;
    },
  };
}

/** For unions and tuples of any length. */
function literal(label) {
  const element = html("input", { type: "text", maxlength: 500, "aria-label": label });
  function read() {
    try {
      return JSON.parse(element.value);
    } catch {
      return element.value; // a bare word; the engine says if it is wrong
    }
  }
  return { element, read, write: (value) => (element.value = JSON.stringify(value)) };
}
