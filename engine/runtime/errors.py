"""What an exception in one frame does to the run."""

import logging
import traceback
from time import monotonic

from engine.graph.plan import OnError
from engine.kit.addresses import redact
from engine.kit.errors import EngineError, describe

_log = logging.getLogger(__name__)

MOST_IN_A_ROW = 100
MOST_SECONDS = 30.0
"""A node is given up on after this many frames in a row; live, only once they have also lasted this long."""
MOST_FROM_THE_START = 10
"""One that has never worked most likely has a mistake in it."""
_MOST_CAUSES = 20


class ErrorPolicy:
    """`chosen` is the pipeline's `on_error`. `is_tolerant` says whether to go on where that is not set."""

    def __init__(self, node: str, chosen: OnError | None, is_tolerant: bool, live: bool) -> None:
        self._node = node
        self._chosen = chosen
        self._is_tolerant = is_tolerant
        self._live = live
        self._causes: set[tuple[type, str, int | None]] = set()
        self._has_worked = False
        self._since = 0.0
        self.in_a_row = 0

    def worked(self) -> None:
        self._has_worked = True
        self.in_a_row = 0

    def answer(self, error: BaseException, frame: int) -> OnError:
        # An EngineError is raised on purpose, to tell the user what to put right.
        usual: OnError = "skip" if self._is_tolerant and not isinstance(error, EngineError) else "fail"
        action = self._chosen or usual
        if action == "fail" or not isinstance(error, Exception):
            return "fail"
        self._since = self._since if self.in_a_row else monotonic()
        self.in_a_row = self.in_a_row + 1
        has_lasted = not self._live or monotonic() - self._since >= MOST_SECONDS
        is_broken = self._live and not self._has_worked and self.in_a_row >= MOST_FROM_THE_START
        if is_broken or (self.in_a_row >= MOST_IN_A_ROW and has_lasted):
            return "fail"
        self._tell_once(error, frame)
        return action

    def _tell_once(self, error: Exception, frame: int) -> None:
        place = traceback.extract_tb(error.__traceback__)[-1]
        cause = (type(error), place.filename, place.lineno)
        if cause not in self._causes and len(self._causes) < _MOST_CAUSES:
            self._causes.add(cause)
            where = "" if isinstance(error, EngineError) else f" ({place.filename}:{place.lineno})"
            text = f"'{self._node}' failed at frame {frame}: {describe(error).rstrip('.')}{where}."
            _log.warning("%s The run goes on without that frame; repeats are only counted.", redact(text))
