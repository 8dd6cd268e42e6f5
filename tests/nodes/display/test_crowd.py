import numpy as np

from nodes import Overlay
from nodes.display import style
from nodes.messages import Box, Detection, Place, Total, Track

BLACK = np.zeros((720, 1280, 3), np.uint8)


def test_many_targets_get_a_colour_each_and_no_column_of_badges():
    tracks = tuple(Track(0, 0, "tracking", 300 + 80 * n, 400, 50, 50, 1, id=n + 1) for n in range(12))
    image = Overlay()(BLACK, tracks).image
    assert not image[:, :280].any()
    colours = [tuple(image[425, 300 + 80 * n]) for n in range(12)]
    assert colours == [tuple(colour) for colour in style.IDS[1:13]] and len(set(colours)) == 12


def test_detections_are_drawn_until_switched_off():
    detections = (Detection(Box(100, 100, 200, 300), 0.9, "person"),)
    image = Overlay()(BLACK, detections=detections).image
    assert image[200, 100].all() and image[392, 100:150].any() and not image[150:350, 110:290].any()
    assert not Overlay(show_detections=False)(BLACK, detections=detections).image.any()


def test_places_are_drawn_with_their_counts():
    def drawn(count):
        line = Place("door", False, ((640, 0), (640, 720)), (Total("left", "person", count),))
        zone = Place("queue", True, ((100, 300), (400, 300), (400, 600), (100, 600)))
        return Overlay()(BLACK, places=(line, zone)).image

    image = drawn(1)
    assert tuple(image[400, 640]) == tuple(image[500, 100]) == style.PLACE
    rows = np.flatnonzero((image != drawn(7)).any(axis=(1, 2)))
    assert len(rows) and rows.max() < 50
