import statistics
from collections import deque

import pytest

from engine.transport.budget import Budget


def streamed(rate, round_trip, seconds=120):
    """Through a link of `rate(time)` bytes a second: each frame's time, delay and quality."""
    budget = Budget()
    in_flight = deque()
    log = []
    budget.connect(round_trip)
    free = 0.0
    due = 0.0
    for tick in range(30 * seconds):
        now = tick / 30
        while in_flight and in_flight[0][0] <= now:
            budget.acknowledged(in_flight.popleft()[1], now, round_trip)
        if now >= due and len(in_flight) < 60:
            quality = budget.quality(85)
            size = 500 * quality
            free = max(free, now) + size / rate(now)
            in_flight.append((free + round_trip, len(log) + 1))
            log.append((now, free + round_trip / 2 - now, quality))
            budget.sent(len(log), size, now)
            due = now + budget.frame_seconds - 1 / 60
    return log


def test_a_fast_link_gets_every_frame_at_full_quality():
    log = streamed(lambda _: 1e7, 0.001, 10)
    assert (len(log), {quality for *_, quality in log}) == (300, {85})


@pytest.mark.parametrize(("rate", "round_trip"), [(125_000, 0.6), (125_000, 0.01), (25_000, 0.6), (600_000, 0.05)])
def test_a_slow_link_is_well_used_and_builds_no_queue(rate, round_trip):
    late = [entry for entry in streamed(lambda _: rate, round_trip, 300) if entry[0] > 200]
    assert statistics.median(delay for _, delay, _ in late) < round_trip + 0.5 + 20_000 / rate
    assert sum(500 * quality for *_, quality in late) / 100 > 0.6 * rate
    assert (statistics.median(quality for *_, quality in late) < 60) == (rate < 200_000)


def test_a_distant_link_starts_gently_and_gets_up_to_speed():
    assert max(delay for _, delay, _ in streamed(lambda _: 125_000, 0.6, 30)) < 5
    assert sum(time >= 30 for time, *_ in streamed(lambda _: 1e7, 0.3, 40)) == 300


def test_quality_and_rate_come_back_with_the_link():
    late = [entry for entry in streamed(lambda time: 60_000 if time < 40 else 1e7, 0.05) if entry[0] >= 110]
    assert (len(late), {quality for *_, quality in late}) == (300, {85})
