"""The stopwatch at the end of every measured chain, and the work that all sides do alike."""

import json
import resource
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np


def empty_image(width: int, height: int) -> np.ndarray:
    return np.empty((height, width, 3), np.uint8)


def fresh_images(
    width: int, height: int, count: int, make: Callable[[int, int], np.ndarray] = empty_image
) -> Iterator[np.ndarray]:
    """A new array for each send, as a decoder gives, numbered in its first byte."""
    noise = np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)
    for index in range(count):
        image = make(width, height)
        image[:] = noise
        image[0, 0, 0] = index % 256
        yield image


def peak_megabytes() -> float:
    # On Linux, getrusage also counts the parent's memory from before exec.
    status = Path("/proc/self/status")
    if status.exists():
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


class Meter:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.times: list[float] = []

    def tick(self) -> None:
        self.times.append(time.monotonic())

    def take(self, image: np.ndarray) -> None:
        """Read from every page, so that pixels which were only mapped are paid for too."""
        if image[0, 0, 0] != len(self.times) % 256:
            raise ValueError(f"frame {len(self.times)} was lost or overwritten")
        image.reshape(-1)[::1024].sum()
        self.tick()

    def save(self) -> None:
        self._path.write_text(json.dumps({"times": self.times, "megabytes": peak_megabytes()}))
