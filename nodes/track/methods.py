"""Which of `particle_filter`'s parameters each method reads."""

import logging
import operator
from typing import Any

from nodes.track.settings import BallSettings, CentroidSettings

_log = logging.getLogger(__name__)

# For each parameter that some method ignores: its default, and the methods that read it.
_READERS = {
    "cues": ((), ("evidence", "ball", "object")),
    "gravity": (BallSettings.gravity, ("evidence", "ball")),
    "resample_below": (BallSettings.resample_below, ("evidence", "ball", "object", "colour")),
    "min_speed": (CentroidSettings.min_speed, ("centroid",)),
    "max_speed": (CentroidSettings.max_speed, ("centroid",)),
    "spread": (CentroidSettings.spread, ("centroid",)),
}
_get_values = operator.attrgetter(*_READERS)


class IgnoredParameters:
    """Warns of each parameter that is off its default while the method at work ignores it, once for each method."""

    def __init__(self, node_name: str) -> None:
        self._node_name = node_name
        self._checked: object = None
        self._warned: set[tuple[str, str]] = set()

    def check(self, parameters: Any, follows_object: bool) -> None:
        """Warn if needed. It is cheap unless something has changed. A selected object is always followed by the method
        `object`.
        """
        method = "object" if follows_object else parameters.method
        values = _get_values(parameters)
        if (method, values) == self._checked:
            return
        self._checked = method, values
        for (name, (default, readers)), value in zip(_READERS.items(), values, strict=True):
            if value == default or method in readers or (method, name) in self._warned:
                continue
            self._warned.add((method, name))
            reason = f"with method {method}" if method == parameters.method else "while a selected object is followed"
            _log.warning("%s.%s has no effect %s. It is for %s.", self._node_name, name, reason, " or ".join(readers))
