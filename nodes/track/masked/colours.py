"""Following several objects, or several named colours, for the particle filter's method `colour`."""

from dataclasses import replace

from nodes.colour.blobs import without_small
from nodes.messages import Mask, Track
from nodes.track.history import Origin
from nodes.track.masked.tracker import OpenTracker, warm_up
from nodes.track.settings.masked import HAND_HELD_MOTION, SeparationSettings, blob_tracking

MIN_AREA_SHARE = 4e-4
"""Of the picture. A smaller blob is a speck."""


class ColourTargets:
    def __init__(self, last_id: int) -> None:
        warm_up()
        self._settings = replace(blob_tracking(), trusts_first_round=True, motion=HAND_HELD_MOTION)
        self._tracker = OpenTracker(self._settings, SeparationSettings(speck_share=0.05), last_id)

    @property
    def last_id(self) -> int:
        return self._tracker.last_id

    def follow(self, now: Origin, mask: Mask, size: tuple[int, int], targets: int, coast: float) -> tuple[Track, ...]:
        """`targets` tracks for each colour: those that have been followed longest, and then `lost` ones."""
        self._settings.coast = coast
        min_area = MIN_AREA_SHARE * size[0] * size[1]
        layers = tuple(
            (label, without_small(pixels, mask.box, min_area)) for label, pixels in mask.layers or [(None, mask.pixels)]
        )
        found = self._tracker.update(now, replace(mask, _layers=layers), size)
        tracks = []
        for label, _ in layers:
            own = sorted((track for track in found if track.label == label), key=lambda track: track.id or 0)[:targets]
            tracks += own + [Track(now.frame, round(now.time, 6), "lost", label=label)] * (targets - len(own))
        return tuple(tracks)
