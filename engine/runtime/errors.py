"""What an exception in one frame does to the run."""

import logging
import traceback
from time import monotonic

from engine.graph.plan import OnError
from engine.kit.addresses import redact
from engine.kit.errors import EngineError, describe

_log = logging.getLogger(__name__)

MAX_IN_A_ROW = 100
"""A node fails the run after this many consecutive bad frames."""
MIN_FAILING_SECONDS = 30.0
"""In live mode, the bad frames must also have lasted this long."""
MAX_FROM_THE_START = 10
"""Live, the limit for a node that has never succeeded, which most likely has a bug."""
_MAX_CAUSES = 20
"""The distinct causes that are logged for one node."""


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

    def decide(self, error: BaseException, frame: int) -> OnError:
        """What to do about an exception at this frame."""
        # An EngineError is raised on purpose, to tell the user what to put right.
        default: OnError = "skip" if self._is_tolerant and not isinstance(error, EngineError) else "fail"
        action = self._chosen or default
        if action == "fail" or not isinstance(error, Exception):
            return "fail"
        self._since = self._since if self.in_a_row else monotonic()
        self.in_a_row += 1
        has_lasted = not self._live or monotonic() - self._since >= MIN_FAILING_SECONDS
        is_broken = self._live and not self._has_worked and self.in_a_row >= MAX_FROM_THE_START
        if is_broken or (self.in_a_row >= MAX_IN_A_ROW and has_lasted):
            return "fail"
        self._log_once(error, frame)
        return action

    def _log_once(self, error: Exception, frame: int) -> None:
        place = traceback.extract_tb(error.__traceback__)[-1]
        cause = (type(error), place.filename, place.lineno)
        if cause not in self._causes and len(self._causes) < _MAX_CAUSES:
            self._causes.add(cause)
            where = "" if isinstance(error, EngineError) else f" ({place.filename}:{place.lineno})"
            text = f"'{self._node}' failed at frame {frame}: {describe(error).rstrip('.')}{where}."
            _log.warning("%s The run goes on without that frame; repeats are only counted.", redact(text))
