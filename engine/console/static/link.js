// The WebSocket to the engine. It reconnects until the run says that it has ended.
const RUN_ENDED = 4000;
const handlers = {};
let socket;

export const on = (type, handler) => (handlers[type] ??= []).push(handler);
const emit = (message) => handlers[message.type]?.forEach((handler) => handler(message));

export function send(message) {
  if (socket?.readyState !== WebSocket.OPEN) return false;
  socket.send(message instanceof Blob ? message : JSON.stringify(message));
  return true;
}

export function connect() {
  socket = new WebSocket(`ws://${location.host}/socket${location.search}`);
  socket.binaryType = "arraybuffer";
  socket.onmessage = ({ data }) => emit(typeof data === "string" ? JSON.parse(data) : unpack(data));
  socket.onclose = ({ code }) => {
    emit({ type: "closed", ended: code === RUN_ENDED });
    if (code !== RUN_ENDED) setTimeout(connect, 2000);
  };
}

function unpack(data) {
  const end = 4 + new DataView(data).getUint32(0);
  const header = JSON.parse(new TextDecoder().decode(data.slice(4, end)));
  return { ...header, type: "picture", jpeg: new Blob([data.slice(end)], { type: "image/jpeg" }) };
}
