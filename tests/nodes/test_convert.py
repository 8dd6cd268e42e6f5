"""Detections from other libraries, and tracks back to them."""

import numpy as np
import pytest
import supervision

from engine import Refused
from nodes import CsvWriter, MultiTracker, Overlay, ParticleFilter
from nodes.convert import to_array, to_supervision
from nodes.messages import Box, Detection, Track

ROWS = np.array([[10, 20, 50, 120, 0.9, 3], [200, 20, 230, 60, 0.8, 0]], np.float32)


def test_rows_are_tracked_and_come_back_with_their_ids_and_classes():
    given = ROWS.copy()
    tracks = MultiTracker()(given)
    assert [(track.box, track.label) for track in tracks] == [(Box(10, 20, 40, 100), "3"), (Box(200, 20, 30, 40), "0")]
    assert to_array(tracks) == pytest.approx(np.insert(ROWS, 4, [1, 2], axis=1))
    assert np.array_equal(given, ROWS)


def test_supervisions_detections_keep_their_own_class_numbers_and_names(tmp_path):
    names = {"class_name": np.array(["person", "forklift"])}
    given = supervision.Detections(ROWS[:, :4], confidence=ROWS[:, 4], class_id=np.array([3, 0]), data=names)
    tracks = MultiTracker()(given)
    back = to_supervision(tracks)
    assert (back.class_id.tolist(), back.tracker_id.tolist()) == ([3, 0], [1, 2])
    assert (back["class_name"].tolist(), back.xyxy.tolist()) == (["person", "forklift"], given.xyxy.tolist())
    assert supervision.BoxAnnotator().annotate(np.zeros((200, 300, 3), np.uint8), back).any()
    with CsvWriter(file=str(tmp_path / "tracks.csv")) as writer:
        writer(tracks)
    assert (tmp_path / "tracks.csv").read_text().splitlines()[2].endswith(",forklift")


@pytest.mark.parametrize("nothing", [np.empty((0, 6)), np.array([]), [], supervision.Detections.empty()])
def test_nothing_found_gives_no_tracks(nothing):
    tracks = MultiTracker()(nothing)
    assert (tracks, to_array(tracks).shape, len(to_supervision(tracks))) == ((), (0, 7), 0)


def test_every_node_that_takes_detections_takes_rows():
    image = np.zeros((200, 300, 3), np.uint8)
    messages = Detection.sequence_from(ROWS)
    assert np.array_equal(Overlay()(image, detections=ROWS).image, Overlay()(image, detections=messages).image)
    assert Overlay()(image, detections=ROWS).image.any()
    assert ParticleFilter(method="colour")(image, detections=ROWS.tolist()).track.box == Box(10, 20, 40, 100)


def test_names_and_missing_columns():
    assert [each.label for each in Detection.sequence_from(ROWS, {0: "cat", 3: "dog"})] == ["dog", "cat"]
    assert Detection.sequence_from([[1, 2, 4, 6]]) == (Detection(Box(1, 2, 3, 4), 1.0, None),)
    tracks = [Track(0, 0, "tracking", 0, 0, 1, 1, id=1, label="car"), Track(0, 0, "lost")]
    assert (to_array(tracks)[:, 6].tolist(), to_array(tracks, ["car"])[:, 6].tolist()) == ([2], [0])
    with pytest.raises(Refused, match="'car' has no class number"):
        to_array(tracks, ["cat"])


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (ROWS[0], r"shape \(6,\)"),
        (np.ones((2, 7)), r"shape \(2, 7\)"),
        ([[100, 100, 20, 20, 0.9, 0]], "not its width and height"),
        ([[0, 0, 9, 9, 2, 0.9]], "another order"),
        ([[0, 0, 9, 9, 0, 0.9]], "another order"),
        ("boxes", "not a str"),
    ],
)
def test_rows_of_another_layout_are_refused(rows, words):
    with pytest.raises(Refused, match=f"MultiTracker's 'detections': .*{words}"):
        MultiTracker()(rows)
