"""The `triangulate` and `rig_view` nodes."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np
from pydantic import Field

from engine import EngineError, Frame, Node
from engine.kit.errors import choose, matching
from engine.kit.words import counted
from nodes.messages import Position3d, Track

if TYPE_CHECKING:
    from nodes.rig.cameras import Rig

MAX_JOINED_OFFSET = 0.2
"""Seconds. Frames that are joined by their own times show nearly one moment only if the clocks are this close."""
VIEW_INTERVAL = 1 / 30
"""Seconds. Several cameras together give positions more often than a screen can show them."""


class Triangulate(Node):
    """Follow one object in 3-D, from the tracks of two or more cameras that need not be synchronised."""

    is_quick = True
    read_at_start = ("rig", "delay")

    rig: Path
    """The `rig.yaml` of `engine triangulate`. Inputs are matched to its cameras by name, or else by their order."""
    delay: Annotated[float, Field(ge=0, le=1)] = 0.04
    """Live, roughly the seconds by which the cameras' delays differ. Each camera's is learnt while the object moves."""

    def check(self) -> None:
        self._read_rig()

    def open(self) -> None:
        from nodes.rig.filter import CameraSighting, RigFilter, RigFilterSettings

        rig = self._read_rig()
        self._cameras = rig.cameras
        # A node that is called by itself has no wiring, and takes the cameras by their names.
        self._inputs = list(self.context.inputs) or [slot.name for slot in rig.slots]
        self._numbers = self._match_inputs(rig)
        self._sighting = CameraSighting
        self._filter = RigFilter(rig.cameras, RigFilterSettings(delay_std=self.delay * self.context.live))
        self._last_frames: dict[str, int] = {}
        self._sightings = dict.fromkeys(self._numbers, 0)
        self._accepted = dict.fromkeys(self._numbers, 0)
        self._positions = 0
        self._driver = next((name for name, wiring in self.context.inputs.items() if wiring.is_aligned), None)
        offsets = [rig.cameras[number].clock.offset for number in self._numbers.values()]
        if self._driver and not self.context.live and np.ptp(offsets) > MAX_JOINED_OFFSET:
            raise EngineError(
                f"the rig's clips began up to {np.ptp(offsets):.1f} s apart, so frames of equal times do not belong "
                "together. Write every input as {from: NODE, take: each}."
            )

    def common_time(self, input: str, time: float) -> float:
        number = self._numbers.get(input)
        return time if number is None else float(self._cameras[number].clock.rig_time(time))

    def process(self, **cameras: Track | tuple[Track, ...] | None) -> Position3d | None:
        """It gives nothing unless two cameras have just seen the object. Of several tracks, it takes the surest."""
        for given, tracks in cameras.items():
            name = choose(given, self._inputs, "camera")
            if name in self._numbers and tracks is not None:
                self._observe(name, tracks if isinstance(tracks, tuple | list) else (tracks,))
        stamp = self.context.stamp
        time = self.common_time(self._driver, stamp.time) if self._driver else stamp.time
        estimate = self._filter.estimate(stamp.captured if self.context.live else time)
        if estimate is None:
            return None
        self._positions += 1
        x, y, z = estimate.position.tolist()
        vx, vy, vz = estimate.velocity.tolist()
        speed = float(np.linalg.norm(estimate.velocity))
        time = stamp.time if self.context.live else time
        return Position3d(stamp.frame, time, x, y, z, vx, vy, vz, speed, estimate.std, estimate.cameras)

    def close(self) -> None:
        shares = [f"{self._accepted[name]} of {count} from {name}" for name, count in self._sightings.items()]
        finding = f"{counted(self._positions, 'position')}. The sightings that agreed: {', '.join(shares)}."
        if any(2 * self._accepted[name] < count for name, count in self._sightings.items()):
            finding += " Check that the inputs are in the rig's order, and that no camera has moved since it was made."
        self.context.conclude(finding)

    def _read_rig(self) -> "Rig":
        from nodes.rig.files import read_rig

        return read_rig(self.rig)

    def _match_inputs(self, rig: "Rig") -> dict[str, int]:
        """Each input's place in `rig.cameras`. The input of a camera that was left out of the rig has none."""
        names = [slot.name for slot in rig.slots]
        inputs = self._inputs
        matched = [matching(name, names) for name in inputs]
        if not all(matched):
            if len(inputs) != len(names) or any(
                name not in (None, own) for name, own in zip(matched, names, strict=True)
            ):
                raise EngineError(
                    f"its inputs ({', '.join(inputs)}) do not match the rig's cameras ({', '.join(names)}). "
                    "Name the inputs after the cameras, or give one for each camera, in that order."
                )
            matched = list(names)
        placed = [camera.name for camera in rig.cameras]
        numbers = {name: placed.index(own) for name, own in zip(inputs, matched, strict=True) if own in placed}
        if len(set(numbers.values())) < 2:
            raise EngineError(f"it needs the tracks of two or more of the rig's cameras ({', '.join(placed)}).")
        return numbers

    def _observe(self, name: str, tracks: tuple[Track, ...]) -> None:
        stamp = self.context.stamp_of(name)
        is_new = self._last_frames.get(name) != stamp.frame
        self._last_frames[name] = stamp.frame
        seen = [track for track in tracks if track.state == "tracking" and track.box]
        box = max(seen, key=lambda track: track.confidence).box if seen else None
        if not (is_new and box):
            return
        camera = self._cameras[self._numbers[name]]
        size = stamp.width, stamp.height
        if not camera.lens.fits(size):
            shapes = "{}x{}, but those of '{}' are {}x{}".format(*camera.lens.size, name, *size)
            raise EngineError(f"the rig is for pictures of {shapes}. Set the camera as it was, or make the rig again.")
        fractions = np.divide(box.centre, size)
        (point,) = camera.lens.undistort(fractions[None])
        if self.context.live:  # The rig's offsets and rates belong to the clips that it was made from.
            time = stamp.captured + camera.clock.readout * (fractions[1] - 0.5)
        else:
            time = float(camera.clock.rig_time(stamp.time, fractions[1]))
        if np.isfinite(point).all():
            self._sightings[name] += 1
            self._accepted[name] += self._filter.update(self._sighting(self._numbers[name], time, point))


class RigView(Node):
    """Draw an object's recent path in 3-D, from above and from the side."""

    is_quick = True

    trail: Annotated[float, Field(gt=0, le=60)] = 1.5
    """The seconds of path to show."""

    def open(self) -> None:
        from nodes.rig.view import PathView

        self._view = PathView()
        self._drawn_at = -np.inf

    def process(self, position: Position3d | None) -> Frame | None:
        stamp = self.context.stamp
        self._view.add(stamp.time, position, self.trail)
        if stamp.time - self._drawn_at < VIEW_INTERVAL:
            return None
        self._drawn_at = stamp.time
        return Frame(self._view.draw(), stamp.frame, stamp.time, stamp.captured)
