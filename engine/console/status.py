"""What state a run is in, and why."""

import time
from typing import Any

from engine.kit.addresses import redact
from engine.run import Run

_LEAST_SILENCE, _SILENT_FRAMES = 1.5, 2.5


def status_of(run: Run, paused_until: float) -> dict[str, Any]:
    """`paused_until` is when the user's last pause ended, and infinite during one."""
    tally, now = run.tally, time.monotonic()
    rates = [info.rate for info in tally.sources.values() if info.rate]
    silence = max(_LEAST_SILENCE, _SILENT_FRAMES / max(rates, default=1e3))
    state: str
    if run.refusal:
        state, cause = "refused", run.refusal
    elif summary := run.summary:
        state, cause = summary.status, " ".join(problem.message for problem in summary.errors[:2])
    elif not tally.has_started:
        state, cause = "starting" if run.has_started else "queued", run.hold_up()
    elif now < paused_until:
        state, cause = "paused", ""
    elif now - max(tally.moved_at, paused_until) > silence:
        state, cause = "stalled", run.hold_up()
    else:
        state, cause = "running", ""
    figures = {"frames": tally.frames, "dropped": tally.dropped, "restarts": tally.restarts}
    return {"state": state, "cause": redact(cause)} | figures
