"""A live stream's times, for cameras and networks that misbehave."""

import numpy as np
import pytest

from nodes.video.live.clock import StreamClock

INTERVAL = 0.04
TRUTH = np.arange(1500) * INTERVAL


def times(stamps, arrivals):
    clock = StreamClock(1 / INTERVAL)
    return np.array([clock.time_of(stamp, arrival) for stamp, arrival in zip(stamps, arrivals, strict=True)])


def in_bursts(size):
    return (np.arange(len(TRUTH)) // size + 1) * size * INTERVAL


ARRIVALS = {
    "steady": TRUTH,
    "jitter": np.maximum.accumulate(TRUTH + np.random.default_rng(0).exponential(0.05, len(TRUTH))),
    "bursts of 5": in_bursts(5),
    "bursts of 45": in_bursts(45),
    "a cached group first": np.maximum(TRUTH, 8),
    "a stall": np.where((TRUTH > 1) & (TRUTH < 2.9), 2.9, TRUTH),
}


@pytest.mark.parametrize("network", ARRIVALS)
def test_true_timestamps_are_kept_whatever_the_network_does(network):
    assert np.diff(times(TRUTH + 1234, ARRIVALS[network])) == pytest.approx(INTERVAL)


def test_lost_frames_and_a_change_of_rate_keep_their_gaps():
    kept = np.r_[0:100, 140:300, 300:1500:25]
    assert times(TRUTH[kept], TRUTH[kept]) == pytest.approx(TRUTH[kept])


@pytest.mark.parametrize("jump", [-(2**32) / 90_000, -3600, -0.3, 1, 3600])
def test_a_jump_within_a_burst_counts_as_one_interval(jump):
    stamps = TRUTH + jump * (np.arange(len(TRUTH)) >= 502)
    assert np.diff(times(stamps, in_bursts(5))) == pytest.approx(INTERVAL)


@pytest.mark.parametrize("stamps", [[None] * len(TRUTH), 0 * TRUTH, -TRUTH, TRUTH / 90, TRUTH * 90])
def test_useless_timestamps_give_way_to_arrival(stamps):
    assert times(stamps, TRUTH) == pytest.approx(TRUTH)


@pytest.mark.parametrize(("speed", "seconds"), [(0.5, 5), (25 / 30, 5), (1.2, 5), (3, 5), (1.03, 15)])
def test_a_clock_of_the_wrong_speed_is_corrected_and_still_spaces_bursts(speed, seconds):
    corrected = np.diff(times(TRUTH * speed, in_bursts(5)))[round(seconds / INTERVAL) :]
    assert corrected == pytest.approx(INTERVAL, rel=0.01)


@pytest.mark.parametrize("seed", range(10))
def test_time_never_falls_or_runs_away_on_random_timestamps(seed):
    random = np.random.default_rng(seed)
    stamps = np.cumsum(random.choice([0, 0.04, -0.04, 0.4, 50, -50], len(TRUTH)))
    result = times(stamps, TRUTH)
    assert np.diff(result).min() >= 0
    assert result[-1] < 2 * TRUTH[-1]
