// Strings become text nodes, so no name or error is ever read as markup.
export const byId = (id) => document.getElementById(id);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined) element.setAttribute(name, value);
  }
  element.append(...children);
  return element;
}

export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Help text, whose `backticks` mark code. */
export const prose = (text) => text.split("`").map((part, index) => (index % 2 ? html("code", {}, part) : part));
export const count = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;

/** Whether the JPEG was drawn. It may no longer be wanted by the time that it is decoded. */
export async function paint(canvas, jpeg, isWanted = () => true) {
  const bitmap = await createImageBitmap(jpeg);
  const isDrawn = isWanted();
  if (isDrawn && (canvas.width !== bitmap.width || canvas.height !== bitmap.height)) {
    canvas.width = bitmap.width;
    canvas.height = bitmap.height;
  }
  if (isDrawn) canvas.getContext("2d").drawImage(bitmap, 0, 0);
  bitmap.close();
  return isDrawn;
}
