"""A camera, through OpenCV's backend for this system."""

import os
import sys
import time
from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path

import cv2

from engine.kit.ownership import read_only
from engine.kit.picture import Picture
from nodes.video.clip import check_size
from nodes.video.images import scaled
from nodes.video.live.device import Capture, Unreachable

_BACKEND = {"linux": cv2.CAP_V4L2, "darwin": cv2.CAP_AVFOUNDATION, "win32": cv2.CAP_DSHOW}.get(
    sys.platform, cv2.CAP_ANY
)
# With one buffer the driver has nowhere to put the next frame, and the rate halves.
_BUFFERS = 2
_MAX_CAMERAS = 10

MAX_SECONDS_WITHOUT_PICTURE = 5.0
"""DirectShow's `grab` succeeds even for a stalled camera. A sound one gives its first picture sooner than this."""
RETRY_SECONDS = 0.01
"""The pause after a failed `retrieve`, which may return at once."""

PERMISSION_SECONDS = 30.0 if sys.platform == "darwin" else 0.0
"""How long to keep trying at first. On macOS, OpenCV asks for access from any thread, and fails without waiting."""


@dataclass(frozen=True)
class CameraRequest:
    """What to ask of a camera, which grants the nearest that it has."""

    size: tuple[int, int] | None = None
    rate: float | None = None
    format: str | None = None


class Camera:
    def __init__(self, address: str, request: CameraRequest, scale: float = 1.0, backend: int = _BACKEND) -> None:
        self.name = f"camera {address}"
        self.format = ""
        self.rate: float | None = None
        self._address = address
        self._request = request
        self._scale = scale
        self._backend = backend

    def captures(self) -> Generator[Capture]:
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        capture = cv2.VideoCapture(int(self._address) if self._address.isdecimal() else self._address, self._backend)
        try:
            if capture.isOpened():
                self._negotiate(capture)
            last_picture = time.monotonic()
            while capture.grab():
                moment = _exposure_moment(capture)
                is_read, image = capture.retrieve()
                if is_read and image is not None and image.size:
                    yield Capture(Picture(read_only(scaled(image, self._scale, f"A frame of {self.name}"))), moment)
                    last_picture = time.monotonic()
                elif time.monotonic() - last_picture > MAX_SECONDS_WITHOUT_PICTURE:
                    raise Unreachable(
                        f"{self.name} is connected but gives no pictures. Close other programs that use it, plug it "
                        "in again, or ask for another size or format, as with --set source.format=null."
                    )
                else:
                    time.sleep(RETRY_SECONDS)
        except cv2.error:
            pass  # Some backends raise where others return False.
        finally:
            capture.release()
        raise Unreachable(f"{self.name} {_likely_cause(self._address)}")

    def _negotiate(self, capture: cv2.VideoCapture) -> None:
        request = self._request
        settings = []
        if request.size:
            settings += [(cv2.CAP_PROP_FRAME_WIDTH, float(request.size[0]))]
            settings += [(cv2.CAP_PROP_FRAME_HEIGHT, float(request.size[1]))]
        if request.rate:
            settings += [(cv2.CAP_PROP_FPS, request.rate)]
        if request.format:
            # V4L2 offers sizes and rates by format, while DirectShow forgets the format when they change.
            code = cv2.VideoWriter.fourcc(*request.format)
            settings.insert(len(settings) if self._backend == cv2.CAP_DSHOW else 0, (cv2.CAP_PROP_FOURCC, code))
        for setting in (*settings, (cv2.CAP_PROP_BUFFERSIZE, _BUFFERS)):
            capture.set(*setting)
        size = int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)), int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT))
        check_size(size, f"A frame of {self.name}")
        self.rate = max(capture.get(cv2.CAP_PROP_FPS), 0) or None
        granted = (int(capture.get(cv2.CAP_PROP_FOURCC)) & 0xFFFFFFFF).to_bytes(4, "little")
        self.format = granted.decode() if granted.strip().isalnum() else ""


def camera_numbers() -> list[int]:
    """The numbers that may be cameras."""
    if sys.platform != "linux":
        return list(range(_MAX_CAMERAS))
    names = (path.name.removeprefix("video") for path in Path("/dev").glob("video*"))
    return sorted(int(name) for name in names if name.isdecimal())


def _exposure_moment(capture: cv2.VideoCapture) -> float:
    """V4L2 stamps frames on the monotonic clock; other backends count from elsewhere, or not at all."""
    now = time.monotonic()
    stamp = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
    return stamp if 0 <= now - stamp < 1 else now


def _likely_cause(address: str) -> str:
    """Why the camera may have failed, which OpenCV does not say."""
    if sys.platform != "linux":
        return (
            "is missing, busy or forbidden. List cameras with `engine cameras`, close other programs that use it, "
            "and allow this terminal to use the camera in the system's privacy settings."
        )
    path = Path(f"/dev/video{int(address)}" if address.isdecimal() else address)
    if not path.exists():
        return "is not connected. Plug it in, or choose one from `engine cameras`."
    if not os.access(path, os.R_OK | os.W_OK):
        return "may not be used by you. Run `sudo usermod -aG video $USER`, then log in again."
    return (
        f"is busy or gives no pictures. Close the program that `fuser -v {path}` names, or choose one from "
        "`engine cameras`. Pipe a Raspberry Pi's camera in from rpicam-vid, with `-i -`."
    )
