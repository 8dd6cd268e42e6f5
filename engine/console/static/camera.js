// The viewer's webcam as the `browser:` source. A frame is sent only when the last has arrived.
import { byId, html } from "./dom.js";
import { on, send } from "./link.js";

const REMEDIES = {
  NotAllowedError: "The camera is not allowed. Allow it for this page in the address bar, then start it again.",
  NotFoundError: "This computer has no camera. Connect one, then start it again.",
  NotReadableError: "The camera is in use by another program. Close that, then start it again.",
};
const button = byId("camera");
const problem = byId("camera-error");
const video = html("video", { playsinline: "" });
const canvas = html("canvas");
let stream = null;
let sentAt = 0;
let isUnderWay = false;
let outline = {};
/** The input that the camera feeds, whichever the page shows. */
let fed = "";

async function start() {
  problem.textContent = "";
  button.disabled = true;
  try {
    fed = outline.input;
    send({ type: "camera" });
    stream = await navigator.mediaDevices.getUserMedia({ video: { width: { ideal: 1280 }, height: { ideal: 720 } } });
    stream.getVideoTracks()[0].onended = () => stop("The camera was disconnected.");
    Object.assign(video, { srcObject: stream, muted: true });
    await video.play();
    label();
    capture();
    if (!isUnderWay) stop("The engine does not answer.");
  } catch (error) {
    stop(REMEDIES[error.name] ?? `The camera did not start: ${error.message}`);
  } finally {
    button.disabled = false;
  }
}

function stop(reason = "") {
  stream?.getTracks().forEach((track) => track.stop());
  stream = null;
  isUnderWay = false;
  problem.textContent = reason;
  label();
}

function label() {
  button.hidden = !(stream || outline.wantsCamera);
  button.textContent = stream ? `Stop camera${fed === outline.input ? "" : ` for ${fed}`}` : "Start camera";
}

function capture() {
  if (!stream || isUnderWay) return;
  isUnderWay = true;
  sentAt = performance.now();
  canvas.width = video.videoWidth;
  canvas.height = video.videoHeight;
  canvas.getContext("2d").drawImage(video, 0, 0);
  const jpeg = atob(canvas.toDataURL("image/jpeg", 0.85).split(",")[1]); // toBlob waits for the page to be idle
  const bytes = new Uint8Array(jpeg.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = jpeg.charCodeAt(index);
  isUnderWay = send(new Blob([bytes]));
}

on("fed", ({ accepted, hasEnded }) => {
  isUnderWay = false;
  if (hasEnded) stop();
  else if (!accepted) stop("Another page is sending its camera. Stop that one first.");
  const rate = stream?.getVideoTracks()[0].getSettings().frameRate || 30;
  setTimeout(capture, sentAt + 1000 / rate - performance.now());
});

on("outline", (news) => {
  outline = news;
  label();
});

on("figures", ({ outcome, input }) => outcome && stream && input === fed && stop());

// Whatever answers at this address next must not get the camera unasked.
on("link", ({ cause }) => {
  isUnderWay = false;
  if (!cause) capture();
  else if (cause !== "silent" && stream)
    stop(cause === "exited" ? "" : "The camera was stopped, since the link was lost.");
});

button.addEventListener("click", () => (stream ? stop() : start()));
