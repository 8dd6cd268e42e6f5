"""Playing a clip at its own speed, as if a camera were seeing it."""

import threading
import time
from collections.abc import Iterable, Iterator

from nodes.video.clip import Picture


def paced(pictures: Iterable[Picture], stopping: threading.Event) -> Iterator[tuple[Picture, float]]:
    """Each picture once it is due, with that wall-clock moment. Ends as soon as `stopping` is set."""
    began = None
    for picture in pictures:
        now = time.monotonic()
        began = now - picture.time if began is None else began
        wait = began + picture.time - now
        due = time.time() + wait
        if stopping.wait(max(wait, 0)):
            return
        yield picture, due
