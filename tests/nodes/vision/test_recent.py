import pytest

from nodes.vision.recent import RecentFrames, in_hops


@pytest.mark.parametrize(
    ("limits", "kept"),
    [
        ({"seconds": 2.5}, [6, 7, 8, 9]),
        ({"seconds": 0.5, "min_count": 3}, [7, 8, 9]),
        ({"seconds": 5, "max_count": 2}, [8, 9]),
        ({"max_bytes": 35}, [7, 8, 9]),
        ({"max_bytes": 5}, []),
    ],
)
def test_the_tightest_limit_holds_and_the_rest_is_evicted_in_order(limits, kept):
    frames = RecentFrames(**limits)
    evicted = [item for second in range(10) for item in frames.add(second, second, nbytes=10)]
    assert (list(frames), evicted + kept) == (kept, list(range(10)))


def test_items_are_found_by_time_until_time_goes_back():
    frames = RecentFrames()
    for second, letter in enumerate("abcd"):
        frames.add(second, letter)
    assert (frames.since(2), frames[frames.index_near(1.4)]) == (["c", "d"], "b")
    assert (frames.add(0, "e"), list(frames)) == (list("abcd"), ["e"])


@pytest.mark.parametrize("count", range(1, 30))
def test_hops_join_both_ends_within_the_limit(count):
    hops = in_hops(range(count), 4)
    assert (hops[0], hops[-1], hops) == (0, count - 1, sorted(set(hops))) and len(hops) <= 5
