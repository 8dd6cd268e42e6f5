// The WebSocket to the engine, which speaks twice a second. A `link` event says why it has stopped.
const ENGINE_EXITED = 4000;
const SILENCE_MS = 2000;
const handlers = {};
let socket;
let silence;
let isUp = false;

export const token = new URLSearchParams(location.search).get("token");
export const on = (type, handler) => (handlers[type] ??= []).push(handler);
export const emit = (message) => handlers[message.type]?.forEach((handler) => handler(message));

/** Nothing is sent into a stalled link, where it would take effect long after. */
export function send(message) {
  if (isUp) socket.send(message instanceof Blob ? message : JSON.stringify(message));
  return isUp;
}

function lose(cause) {
  clearTimeout(silence);
  isUp = false;
  emit({ type: "link", cause });
}

export function connect() {
  let isNew = true;
  socket = new WebSocket(`ws://${location.host}/socket${location.search}&input=${location.hash.slice(1)}`);
  socket.binaryType = "arraybuffer";
  socket.onmessage = ({ data }) => {
    clearTimeout(silence);
    silence = setTimeout(lose, SILENCE_MS, "silent");
    if (!isUp) {
      isUp = true;
      emit({ type: "link", cause: null, isNew });
      isNew = false;
    }
    emit(typeof data === "string" ? JSON.parse(data) : unpack(data));
  };
  socket.onclose = async ({ code }) => {
    if (!isNew) lose(code === ENGINE_EXITED ? "exited" : "cut");
    const answer = await fetch(location.href, { method: "HEAD" }).catch(() => null);
    if (answer?.status === 403) lose("replaced");
    setTimeout(connect, 1000);
  };
}

export function unpack(data) {
  const end = 4 + new DataView(data).getUint32(0);
  const header = JSON.parse(new TextDecoder().decode(data.slice(4, end)));
  return { ...header, type: "picture", jpeg: new Blob([data.slice(end)], { type: "image/jpeg" }) };
}
