"""Each promise, with the nodes in one process and spread over several."""

import itertools

import pytest

import engine
from tests.pipelines import fresh, latest, lines, logged, previous, probe, summary, write


@pytest.fixture(params=["together", "apart"])
def play(request, tmp_path):
    """Runs a pipeline to its end, and returns what `node` gave. Files go to `play.out`."""

    def play(node="log", mode="lossless", seed=0, **nodes):
        if request.param == "apart":
            nodes = {
                name: entry | {"process": process}
                for (name, entry), process in zip(nodes.items(), itertools.cycle("ab"))
            }
        return list(engine.stream(write(tmp_path, mode, **nodes), node, out=play.out, overwrite=True, seed=seed))

    play.out = tmp_path / "out"
    return play


def test_joins_stay_aligned_when_a_branch_gives_nothing(play):
    play(
        source=probe("Count", count=60, size=100),
        slow=probe("AsyncPass", "source"),
        sparse=probe("Pass", "source", every=3),
        after=probe("Log", "sparse"),
        log=probe("Log", {"frame": "slow", "other": "after"}),
    )
    assert logged(play.out) == logged(play.out, key="pixel") == list(range(60))
    assert logged(play.out, key="other") == [None if index % 3 else index for index in range(60)]
    counts = summary(play.out)["nodes"]
    assert [(counts[name]["frames_in"], counts[name]["frames_out"]) for name in ("sparse", "after")] == [
        (60, 20),
        (20, 20),
    ]


@pytest.mark.parametrize(("seconds", "seen"), [(0, 0), (0.01, 1), (2, 64), (60, 150)])
def test_an_input_sees_ahead_as_far_as_it_asks_or_there_is(play, seconds, seen):
    found = play(
        "seer",
        source=probe("Count", count=150, rate=32, size=160),
        sparse=probe("Pass", "source", every=2),
        seer=probe("Seer", {"frame": engine.ahead("sparse", seconds)}),
    )
    assert found == [tuple(range(index, min(index + seen + 1, 150))) for index in range(150)]


def test_look_aheads_follow_each_other_and_join_the_source_again(play):
    play(
        source=probe("Count", count=200, rate=32),
        first=probe("Pass", {"frame": engine.ahead("source", 1.5)}),
        second=probe("Pass", {"frame": engine.ahead("first", 2)}),
        log=probe("Log", {"frame": "source", "other": "second"}),
    )
    assert logged(play.out) == logged(play.out, key="other") == list(range(200))


def test_live_there_is_nothing_ahead(play):
    nodes = {"source": probe("Count", count=8), "seer": probe("Seer", {"frame": engine.ahead("source", 5)})}
    assert {len(each) for each in play("seer", "live", **nodes)} == {1}


def test_frames_that_wait_for_a_look_ahead_are_finished_when_the_source_fails(play):
    with pytest.raises(engine.Failed, match="the reel broke"):
        play(source=probe("Count", count=99, fail_at=40), log=probe("Log", {"frame": engine.ahead("source", 1)}))
    assert logged(play.out) == list(range(40))


def test_feedback_gives_the_frame_before(play):
    play(
        source=probe("AsyncCount"),
        log=probe("Log", {"frame": "source", "other": previous("echo")}),
        echo=probe("Pass", "log"),
    )
    assert logged(play.out, key="other") == [None, *range(9)]


def test_latest_repeats_in_lossless_mode(play):
    play(
        source=probe("Count", count=40, rate=32),
        sparse=probe("Pass", "source", every=4, seconds=0.002),
        log=probe("Log", {"frame": "source", "other": latest("sparse")}),
        fast=probe("Count", count=200, rate=128),
        short=probe("Count", count=3, rate=4),
        faster=probe("Log", {"frame": "source", "other": latest("fast")}),
        slower=probe("Log", {"frame": "source", "other": latest("short")}),
    )
    assert logged(play.out, key="other") == [index - index % 4 for index in range(40)]
    assert logged(play.out, "faster", "other") == [4 * index for index in range(40)]
    assert logged(play.out, "slower", "other") == [min(2, index // 8) for index in range(40)]


@pytest.mark.parametrize(
    ("take", "expected"),
    [
        (latest, [0, 0, 0, 3, 3, 3, 6, 6]),
        (fresh, [0, -1, -1, 3, -1, -1, 6, -1]),
        (previous, [-1, 0, -1, -1, 3, -1, -1, 6]),
    ],
)
def test_a_value_of_another_frame_says_which(play, take, expected):
    origin = probe("Origin", {"frame": "source", "other": take("sparse")})
    nodes = {"source": probe("Count", count=8), "sparse": probe("Pass", "source", every=3), "origin": origin}
    assert play("origin", **nodes) == expected


def test_a_fresh_value_waits_for_a_frame_that_the_node_runs_on(play):
    origins = play(
        "origin",
        source=probe("Count", count=12),
        even=probe("Pass", "source", every=2),
        other=probe("Count", count=2, rate=10),
        origin=probe("Origin", {"frame": "even", "other": fresh("other")}),
    )
    assert origins == [0, -1, 1, -1, -1, -1]


def test_a_slow_live_branch_gives_each_fresh_value_once(play):
    origins = play(
        "origin",
        "live",
        source=probe("Count", count=40, rate=50),
        slow=probe("Pass", "source", seconds=0.1),
        origin=probe("Origin", {"frame": "source", "other": fresh("slow")}),
    )
    given = [frame for frame in origins if frame >= 0]
    assert given and given == sorted(set(given))


def test_a_failure_saves_exactly_the_earlier_frames(play):
    with pytest.raises(engine.Failed, match=r"'middle' failed at frame 12: ValueError: deliberate \(probes.py:\d+\)"):
        play(
            source=probe("Count", count=10**9),
            middle=probe("Pass", "source", at=12),
            log=probe("Log", {"frame": "source", "other": "middle"}),
        )
    assert logged(play.out) == list(range(12))
    assert lines(play.out / "log.jsonl")[-1] == "closed"
    assert "Traceback" in summary(play.out)["errors"][0]["traceback"]


def test_a_source_that_fails_keeps_its_frames(play):
    with pytest.raises(engine.Failed, match="'source' failed at frame 7: OSError: the reel broke"):
        play(source=probe("Count", fail_at=7), log=probe("Log", "source"))
    assert logged(play.out) == list(range(7))


def test_inputs_cannot_be_changed(play):
    with pytest.raises(engine.Failed, match="read-only"):
        play(source=probe("Count", size=100), log=probe("Pass", "source", at=0, do="scribble"))


def test_a_control_message_is_logged_with_the_frame_where_it_took_effect(play):
    gains = play(
        "dial", source=probe("Count", count=80), boss=probe("Commander", "source"), dial=probe("Dial", "source")
    )
    (record,) = lines(play.out / "controls.jsonl")
    assert (record["from"], record["to"], record["message"]) == ("boss", "dial", {"value": 7})
    assert gains == [0] * record["frame"] + [7] * (80 - record["frame"])


def test_live_mode_drops_whole_frames_at_the_source_and_counts_them(play):
    play(
        mode="live",
        source=probe("Count", count=100, rate=200),
        slow=probe("Pass", "source", seconds=0.03),
        log=probe("Log", {"frame": "slow", "other": "source"}),
    )
    frames = logged(play.out)
    figures = summary(play.out)
    assert frames == logged(play.out, key="other") == sorted(set(frames))
    assert frames[-1] == 99
    assert figures["frames"] == len(frames) == 100 - figures["dropped"] < 100


def test_a_slow_latest_branch_holds_nothing_up(play):
    play(
        mode="live",
        source=probe("Count", count=40, rate=50),
        slow=probe("Pass", "source", seconds=0.25),
        log=probe("Log", {"frame": "source", "other": latest("slow")}),
    )
    nodes = summary(play.out)["nodes"]
    assert (
        nodes["slow"]["frames_in"] + nodes["slow"]["dropped"] == nodes["log"]["frames_in"] > nodes["slow"]["frames_in"]
    )
    assert logged(play.out, key="other")[0] is None


def test_results_depend_on_the_seed_and_not_on_placement(tmp_path):
    def totals(seed, process):
        nodes = {"measure": probe("Measure", "source", process), "total": probe("Sum", {"reading": "measure"})}
        return list(engine.stream(write(tmp_path, source=probe("Count"), **nodes), "total", seed=seed))

    assert totals(1, None) == totals(1, "far") != totals(2, None)


def test_plain_nodes_of_one_process_overlap(tmp_path):
    nodes = {"first": probe("Meet", "source", first=True), "second": probe("Meet", "first", first=False)}
    assert len(list(engine.stream(write(tmp_path, source=probe("Count"), **nodes), "second"))) == 20


def test_a_node_can_have_a_main_thread(tmp_path):
    path = write(tmp_path, source=probe("Count", count=3), window=probe("OnMainThread", "source"))
    assert list(engine.stream(path, "window")) == [True] * 3


def test_a_value_that_cannot_cross_names_its_node(tmp_path):
    nodes = {"odd": probe("Unsendable", "source"), "far": probe("Anything", {"value": "odd"}, "far")}
    with pytest.raises(engine.Failed, match="'odd' failed at frame 0: a lock cannot cross"):
        list(engine.stream(write(tmp_path, source=probe("Count"), **nodes), "source", out=tmp_path / "out"))
