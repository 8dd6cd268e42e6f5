"""Aligning masks and detections with the current frame, when they may have been made from another one.

Each value is used once, and only together with the picture that it was made from.
"""

from collections import deque
from typing import Generic, TypeVar

from engine.kit.picture import Picture
from nodes.messages import Detection, Mask
from nodes.track.carrying import carry
from nodes.track.history import MAX_KEPT, History, Observation, Origin
from nodes.track.mask_colours import MaskColours

Value = TypeVar("Value")

MAX_LATENESS = 3.0
"""Seconds. Older results are dropped, and pictures are kept no longer."""
SAME_MOMENT = 0.02
"""Seconds. Another source's frame counts as simultaneous with one of ours within this."""


class Inbox(Generic[Value]):
    """Holds one input's values, and gives out each once, not before its own frame. A live detector can also
    be ahead.
    """

    def __init__(self) -> None:
        self._waiting: deque[tuple[Value, Origin]] = deque(maxlen=MAX_KEPT)
        self._newest: Origin | None = None

    def due(self, value: Value | None, origin: Origin, now: Origin) -> tuple[Value, Origin] | None:
        """Take the value that came with the frame `now`. Returns the newest value that is due, with its origin."""
        if value is not None and (origin != self._newest or origin == now):
            self._newest = origin
            self._waiting.append((value, origin))
        newest = None
        while self._waiting and self._waiting[0][1].time <= now.time:
            newest = self._waiting.popleft()
        return newest


class Aligner:
    """Finds late detections again in the current picture, and applies a late mask's colours to it."""

    def __init__(self, expects_late: bool) -> None:
        self._masks: Inbox[Mask] = Inbox()
        self._detections: Inbox[tuple[Detection, ...]] = Inbox()
        self._colours = MaskColours()
        # While every frame has its own mask, nothing need be learned.
        self._masked: Observation | None = None
        self._past = History(seconds=MAX_LATENESS) if expects_late else None

    def align(self, observation: Observation, mask_origin: Origin, detections_origin: Origin, size: int) -> Observation:
        """The observation with its mask and detections brought to its own picture. `size` is the analysis size."""
        now = Origin(observation.frame, observation.time)
        mask = self._masks.due(observation.mask, mask_origin, now)
        detections = self._detections.due(observation.detections or None, detections_origin, now)
        if self._past is not None:
            self._past.record(
                Observation(observation.frame, observation.time, Picture(observation.picture.reduced(size)))
            )
        return observation._replace(
            mask=self._mask(observation, mask, size), detections=self._carried(observation, detections)
        )

    def _since(self, origin: Origin) -> list[Observation]:
        """The pictures from a value's own to this one, or none if its own is not kept."""
        observations = list(self._past or ())
        gaps = [
            (abs(observation.time - origin.time), abs(observation.frame - origin.frame)) for observation in observations
        ]
        return observations[gaps.index(min(gaps)) :] if gaps and min(gaps)[0] < SAME_MOMENT else []

    def _carried(
        self, observation: Observation, due: tuple[tuple[Detection, ...], Origin] | None
    ) -> tuple[Detection, ...]:
        if due is None:
            return ()
        detections, origin = due
        if origin == (observation.frame, observation.time) or len(observations := self._since(origin)) == 1:
            return detections
        return carry(detections, observations, observation.size) if observations else ()

    def _mask(self, observation: Observation, due: tuple[Mask, Origin] | None, size: int) -> Mask | None:
        if due and due[1] == (observation.frame, observation.time):
            self._masked = observation._replace(mask=due[0])
            return due[0]
        if self._masked and self._masked.mask:
            self._colours.learn(self._masked.picture, self._masked.mask, self._masked.size, size)
            self._masked = None
        if due and (observations := self._since(due[1])):
            self._colours.learn(observations[0].picture, due[0], observation.size, size)
        return self._colours.mask_of(observation.picture)
