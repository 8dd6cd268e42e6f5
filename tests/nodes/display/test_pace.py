import pytest

from nodes.video.pace import ShowPacer


def showings(times, arrivals, slow=1.0, overshoot=0.0):
    pacer = ShowPacer()
    shown = []
    for time, arrival in zip(times, arrivals, strict=True):
        shown.append(max(arrival, pacer.due(time, slow) + overshoot))
        pacer.shown(time, slow, shown[-1])
    return shown


@pytest.mark.parametrize(("slow", "expected"), [(1, [50, 50.1, 50.5]), (4, [50, 50.4, 52])])
def test_frames_keep_their_spacing(slow, expected):
    assert showings([7, 7.1, 7.5], [50] * 3, slow) == pytest.approx(expected)


def test_no_rush_after_a_stall():
    assert showings([0, 0.1, 0.2, 0.3], [50, 60, 60, 60]) == pytest.approx([50, 60, 60.1, 60.2])


def test_overshooting_waits_do_not_add_up():
    assert showings([index / 10 for index in range(101)], [50] * 101, overshoot=0.003)[-1] == pytest.approx(60.003)


def test_a_jump_of_the_clock_is_not_waited_out():
    assert showings([0, 0.1, 30_000, 30_000.1], [50] * 4) == pytest.approx([50, 50.1, 51.1, 51.2])
