"""Which device a live URI names."""

from pathlib import Path

from nodes.video.live.address import live_kind
from nodes.video.live.camera import Camera, Request
from nodes.video.live.device import Device
from nodes.video.live.pipe import Pipe
from nodes.video.live.stream import Stream


def device_for(uri: str, request: Request, scale: float, live: bool, certificate: Path | None = None) -> Device:
    match live_kind(uri):
        case "camera":
            return Camera(uri, request, scale)
        case "stream":
            return Stream(uri, request.rate, scale, certificate)
        case _:
            return Pipe(request.rate, scale, live)
