// An input for a JSON schema: {element, read(), write(value)}.
import { html } from "./dom.js";

export function field(schema, label, definitions) {
  if (schema.$ref) return field(definitions[schema.$ref.split("/").pop()], label, definitions);
  if (schema.enum || "const" in schema) return choice(schema.enum ?? [schema.const], label);
  if (schema.type === "boolean") return toggle(label);
  if (schema.type === "integer" || schema.type === "number") return number(schema, label);
  if (!schema.prefixItems) return literal(label);
  const parts = schema.prefixItems.map((item, index) => field(item, `${label} ${index + 1}`, definitions));
  return {
    element: html("div", { class: "rows" }, ...parts.map((part) => part.element)),
    read: () => parts.map((part) => part.read()),
    write: (values) => parts.forEach((part, index) => part.write(values?.[index] ?? null)),
  };
}

function choice(values, label) {
  const element = html("select", { "aria-label": label }, ...values.map((value) => html("option", {}, String(value))));
  const write = (value) => (element.selectedIndex = Math.max(values.indexOf(value), 0));
  return { element, read: () => values[element.selectedIndex], write };
}

function toggle(label) {
  const element = html("input", { type: "checkbox", "aria-label": label });
  return { element, read: () => element.checked, write: (value) => (element.checked = Boolean(value)) };
}

function number(schema, label) {
  const min = schema.minimum ?? schema.exclusiveMinimum, max = schema.maximum ?? schema.exclusiveMaximum;
  const isWhole = schema.type === "integer";
  const box = html("input", { type: "number", min, max, step: isWhole ? 1 : "any", "aria-label": label });
  const step = isWhole ? 1 : 10 ** Math.floor(Math.log10((max - min) / 100));
  const sliders = max - min <= 2000 ? [html("input", { type: "range", min, max, step, "aria-label": `${label} slider` })] : [];
  for (const slider of sliders) {
    slider.addEventListener("input", () => (box.value = slider.value));
    box.addEventListener("input", () => (slider.value = box.value));
  }
  return {
    element: html("div", { class: "row" }, ...sliders, box),
    read: () => (box.value === "" ? "" : Number(box.value)),
    write: (value) => [box, ...sliders].forEach((input) => (input.value = value ?? min ?? 0)),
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
