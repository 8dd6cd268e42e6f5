import math

import pytest

from engine.runtime.playback import Playback, Playing


def play(playback, times, now=100.0):
    """The frames that pass before it pauses, each with the moment at which it does."""
    passed = []
    for time in times:
        wait = playback.wait(now)
        if wait == math.inf:
            break
        now += wait + 0.001
        playback.passed(time, now)
        passed.append((time, now))
    return passed


def test_a_paused_file_shows_its_first_frame_steps_by_one_and_hurries_to_the_frame_sought():
    playback = Playback(live=False)
    times = [number / 30 for number in range(100)]
    for playing, frames in (
        (Playing(True), [0]),
        (Playing(True, steps=1), [1]),
        (Playing(True, skip_to=0.2), [2, 3, 4, 5, 6]),
    ):
        playback.order(playing)
        assert [round(30 * time) for time, _ in play(playback, times[frames[0] :])] == frames


def test_pacing_keeps_the_files_speed_without_drift_and_passes_over_a_jump_of_its_clock():
    playback = Playback(live=False)
    playback.order(Playing(is_paced=True))
    moments = [now for _, now in play(playback, [number / 25 + 5000 * (number >= 200) for number in range(250)])]
    assert (moments[199] - moments[9], moments[249] - moments[199]) == pytest.approx((7.6, 2), abs=0.05)


def test_live_a_pause_delays_the_rest_and_a_seek_brings_it_forward():
    playback = Playback(live=True)
    play(playback, [0, 1])
    playback.order(Playing(is_paused=True))
    assert playback.wait(200) == math.inf
    playback.order(Playing())
    assert (playback.wait(207), playback.delay) == (0, 7)
    playback.order(Playing(skip_to=11))
    assert playback.delay == -3
