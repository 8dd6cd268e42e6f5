"""The `grabcut` node."""

from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from engine import Frame, Node
from engine.kit.picture import Picture
from nodes.messages import Segment, Track

if TYPE_CHECKING:
    from nodes.segment.settings import Settings
    from nodes.segment.video import Refiner


class GrabCut(Node):
    """Refine each tracked box into a mask, an outline, an area and a tight box.

    If both inputs look ahead, a new target's first masks already profit from how it moves.
    """

    is_quick = True

    components: Annotated[int, Field(ge=1, le=10)] = 4
    """Gaussians in the object's colour model, and in the background's."""
    gamma: Annotated[float, Field(ge=0, le=1000)] = 25.0
    """How much a smooth outline counts against colour."""
    iterations: Annotated[int, Field(ge=1, le=20)] = 2
    """Rounds of learning colours and cutting in each frame, at most."""
    margin: Annotated[float, Field(ge=0, le=1)] = 0.02
    """How far beyond each side of its box the object may reach, as a share of the box's size."""
    flow: bool = True
    """Carry the mask by the image's motion, and drop what moves with the background. A ball needs neither."""

    def open(self) -> None:
        from nodes.segment import video

        video.warm_up()
        Picture.warm_up()
        self._video = video
        self._refiners: dict[int | None, Refiner] = {}
        self._size = (0, 0)

    def process(self, frame: Frame, tracks: tuple[Track, ...]) -> tuple[Segment, ...]:
        settings = self._video.video_settings(self.components, self.gamma, self.iterations)
        earlier = self._refiners if frame.size == self._size else {}
        self._refiners, self._size = {}, frame.size
        segments = []
        for track in tracks:
            if track.state != "lost" and (box := track.box):
                refiner = earlier.pop(track.id) if track.id in earlier else self._primed(track.id, frame, settings)
                self._refiners[track.id] = refiner
                if segment := refiner.refine(frame.picture, box, self.margin, settings, self.flow):
                    segments.append(segment)
        return tuple(segments)

    def _primed(self, target: int | None, now: Frame, settings: "Settings") -> "Refiner":
        """One that has played the frames ahead backwards."""
        refiner: Refiner = self._video.Refiner(target)
        later = list(zip(self.context.ahead("frame"), self.context.ahead("tracks"), strict=False))
        for (_, frame), (_, tracks) in reversed(later):
            box = next((track.box for track in tracks or () if track.id == target), None)
            if box and frame and frame.size == now.size:
                refiner.refine(frame.picture, box, self.margin, settings, self.flow)
        return refiner
