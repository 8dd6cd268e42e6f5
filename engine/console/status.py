"""What state a run is in, and why."""

import time
from typing import Any

from engine.kit.addresses import redact
from engine.run import Run

_MIN_SILENCE = 1.5
"""The seconds without a frame after which a run counts as stalled."""
_SILENT_FRAMES = 2.5
"""The same for a slow source, in frame intervals."""


def status_of(run: Run) -> dict[str, Any]:
    tally = run.tally
    now = time.monotonic()
    rates = [info.rate for info in tally.sources.values() if info.rate]
    silence = max(_MIN_SILENCE, _SILENT_FRAMES / max(rates, default=1e3))
    state: str
    if run.refusal:
        state = "refused"
        cause = run.refusal
    elif summary := run.summary:
        state = summary.status
        cause = " ".join(problem.message for problem in summary.errors[:2])
    elif not tally.has_started:
        state = "starting" if run.has_started else "queued"
        cause = run.stall_reason()
    elif now - tally.moved_at > silence:
        state = "stalled"
        cause = run.stall_reason()
    else:
        state = "running"
        cause = ""
    figures = {"frames": tally.frames, "dropped": tally.dropped, "restarts": tally.restarts}
    return {"state": state, "cause": redact(cause)} | figures
