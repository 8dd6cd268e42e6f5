"""A flight that may be a shot, from its release to its end. It holds no pictures, so a session can keep them all."""

from dataclasses import dataclass

from nodes.shots.arc import Arc
from nodes.shots.ending import Ending, Ring
from nodes.shots.launch import Launch
from nodes.shots.outcome import Kind

CAUGHT_CLIMB = 20.0
"""Radii above where it was held. A ball that is caught counts as a shot only if it rose this far, which a pass does
not.
"""
LODGED_CLIMB = 10.0
"""The same for a ball that comes to rest, as in a net."""
NEAR_RADII = 4.0
"""A flight that passes this close to the ring is a shot."""
WIDE_RADII = 16.0
"""One that stays this far from it is not."""


@dataclass(frozen=True, eq=False)
class Attempt:
    launch: Launch
    arc: Arc
    playback: float
    """The playback speed that this flight's gravity implies."""
    ending: Ending
    kind: Kind
    ring: Ring | None
    """The ring that the user marked."""
    release_frame: int
    release_time: float
    contact_time: float
    """When the free flight ended."""
    end_frame: int
    end_time: float

    def is_shot(self, rings: list[Ring]) -> bool:
        """`rings` are where hoops are known to be."""
        launch = self.launch
        kind = self.kind
        if rings and launch.passed_apex and kind is not Kind.UNSEEN:
            nearest = min(map(self.ending.nearest, rings))
            if nearest < NEAR_RADII and kind is not Kind.CARRIED:
                return True
            # A hoop that was only learned may not be the only one.
            if nearest > WIDE_RADII and not (rings[0].is_learned and kind.is_decided):
                return False
        if kind is Kind.CARRIED or (kind is Kind.LODGED and launch.release.lift + launch.end < LODGED_CLIMB):
            return launch.is_plain and launch.release.lift + launch.rise >= CAUGHT_CLIMB
        return launch.is_plain or kind.is_at_hoop
