"""The `grabcut` node."""

from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from engine import Frame, Node
from engine.kit.picture import Picture
from nodes.messages import Segment, Track

if TYPE_CHECKING:
    from nodes.segment.settings import Settings
    from nodes.segment.video import PatchSettings, Refiner


class GrabCut(Node):
    """Refine each tracked box into a mask, an outline, an area and a tight box.

    If both inputs look ahead, a new target's first masks already profit from how it moves. A target that is only
    predicted, or is carried over a scene cut, has a segment only where its own colours are found.
    """

    is_quick = True
    kernel_modules = ("nodes.segment.video",)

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
    tightness: Annotated[float, Field(ge=0, le=30)] = 0.0
    """Log odds against the object in the margin, from a tenth of the box outwards. About 4 suits a detector's boxes."""
    cells: Annotated[int, Field(ge=400, le=40_000)] = 3600
    """The most cells that a box is reduced to. More keep thinner parts, and take longer."""

    def open(self) -> None:
        from nodes.segment import video
        from nodes.segment.video_presence import Presence
        from nodes.vision.cuts_ahead import CutsAhead

        video.warm_up()
        Picture.warm_up()
        self._video = video
        self._new_presence = Presence
        self._cuts = CutsAhead()
        self._targets: dict[int | None, tuple[Refiner, Presence]] = {}

    def process(self, frame: Frame, tracks: tuple[Track, ...]) -> tuple[Segment, ...]:
        settings = self._video.video_settings(self.components, self.gamma, self.iterations)
        patch_settings = self._video.PatchSettings(self.margin, self.cells, self.tightness, self.flow)
        later = [(stamp.frame, each.picture) for stamp, each in self.context.ahead("frame") if each]
        is_cut = self._cuts.begins_shot(frame.index, frame.picture, later)
        earlier = self._targets
        self._targets = {}
        segments = []
        for track in tracks:
            if track.state == "lost" or not track.box:
                continue
            if track.id in earlier:
                refiner, presence = earlier.pop(track.id)
                presence.before_frame(track, refiner, is_cut)
                if is_cut:
                    refiner = self._initialised(track.id, patch_settings, settings)
            else:
                refiner = self._initialised(track.id, patch_settings, settings)
                presence = self._new_presence()
            self._targets[track.id] = refiner, presence
            segment = refiner.refine(frame.picture, track.box, patch_settings, settings)
            if not presence.is_present(track, refiner):
                refiner.forget()
            elif segment:
                segments.append(segment)
        return tuple(segments)

    def _initialised(self, target: int | None, patch_settings: "PatchSettings", settings: "Settings") -> "Refiner":
        """A new refiner that has run backwards over the coming frames of this shot."""
        refiner: Refiner = self._video.Refiner(target)
        later = list(zip(self.context.ahead("frame"), self.context.ahead("tracks"), strict=False))
        for (stamp, frame), (_, tracks) in reversed(later):
            box = next((track.box for track in tracks or () if track.id == target), None)
            if box and frame and stamp.frame < self._cuts.next_cut:
                refiner.refine(frame.picture, box, patch_settings, settings)
        return refiner
