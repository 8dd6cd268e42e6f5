"""`engine cameras`."""

from contextlib import closing
from pathlib import Path

from engine import EngineError


def cameras() -> None:
    """List the cameras, with the number that -i takes and what each gives by default."""
    from nodes.video.clip import VideoError
    from nodes.video.live.camera import Camera, CameraRequest, camera_numbers
    from nodes.video.live.feed import granted

    listed = 0
    for number in camera_numbers():
        camera = Camera(str(number), CameraRequest(format="MJPG"))
        label = _label(number)
        try:
            with closing(camera.captures()) as captures:
                state = granted(camera, next(captures))
        except VideoError as error:
            # Where the system does not name its cameras, a number that fails is most likely unused.
            if not label:
                continue
            state = str(error)
        print("  ".join(filter(None, (str(number), label, state))))
        listed += 1
    if not listed:
        raise EngineError("no camera was found. Plug one in, close programs that use it, and allow access to it.")


def _label(number: int) -> str:
    """Linux's name for a camera. A webcam's further device nodes carry no pictures, and get none."""
    folder = Path(f"/sys/class/video4linux/video{number}")
    try:
        return (folder / "name").read_text().strip() if int((folder / "index").read_text()) == 0 else ""
    except OSError:
        return ""
