import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.testing import Harness, frames, run_node
from nodes.display import style
from nodes.display.canvas import Canvas
from nodes.display.node import Overlay
from nodes.messages import Box, Cloud, Mask, Scoreboard, Shot, ToggleDetails, Track, Tree

OFF = dict.fromkeys(["show_track", "show_state", "show_particles", "show_tree", "show_mask"], False) | {"trail": 0}
BLACK = np.zeros((720, 1280, 3), np.uint8)
LOST = Track(0, 0, "lost")
POINTS = np.array([[300.5, 300.5], [340.5, 300.5], [500.5, 400.5]])
EVERYTHING = {
    "tracks": (Track(0, 0, "tracking", 600, 200, 80, 80, 0.9, id=1),),
    "cloud": Cloud(POINTS, np.array([0.5, 0.25, 0.25]), Box(800, 500, 40, 40)),
    "tree": Tree(POINTS, np.array([1, 1, 2]), np.array([[0, 1], [1, 2]])),
    "mask": Mask(np.array([[0, 255], [0, 0]], np.uint8), Box(1000, 100, 100, 60)),
}


def at(x, id=1, state="tracking", y=400):
    return Track(0, 0, state, x - 10, y - 10, 20, 20, 1, id=id)


def drawn(inputs, **params):
    """The last picture, with only the named layers on."""
    steps = [{"frame": frame} | more for frame, more in zip(frames([BLACK] * len(inputs)), inputs, strict=True)]
    return run_node(Overlay, steps, **OFF | params)[-1].image


def trail_of(*tracks, seconds=1):
    return drawn([{"tracks": (track,)} for track in tracks], trail=seconds)[400].max(axis=1)


def test_nothing_is_drawn_when_all_is_off_or_absent():
    assert not drawn([EVERYTHING]).any()
    assert not run_node(Overlay, frames([BLACK]))[0].image.any()


@pytest.mark.parametrize(
    ("switch", "painted", "clear"),
    [
        ("show_track", [(600, 200), (679, 279), (640, 200)], [(640, 240)]),
        ("show_state", [(28, 28)], [(600, 200)]),
        ("show_particles", [(300, 300), (500, 400)], [(320, 300)]),
        ("show_tree", [(320, 300)], [(420, 350)]),
        ("show_mask", [(1050, 100), (1099, 129)], [(1049, 100), (1100, 129), (1099, 130)]),
        ("show_centres", [(360, 325), (820, 520)], [(800, 500)]),
        ("show_boxes", [(400, 300), (500, 350), (820, 500)], [(820, 520)]),
    ],
)
def test_each_switch_draws_its_layer(switch, painted, clear):
    image = drawn([EVERYTHING], **{switch: True})
    assert [image[y, x].any() for x, y in painted + clear] == [True] * len(painted) + [False] * len(clear)


def test_colours_tell_clusters_and_states():
    image = drawn([EVERYTHING | {"tracks": (at(110, state="coasting"),)}], show_particles=True, show_track=True)
    assert image[300, 300] == pytest.approx(0.8 * style.CLUSTERS[0], abs=1)
    assert image[400, 500] == pytest.approx(0.8 * style.CLUSTERS[1], abs=1)
    assert tuple(image[390, 100]) == style.STATES["coasting"]


def test_trail_fades_and_ends():
    row = trail_of(*(at(100 * step) for step in range(1, 8)), seconds=0.15)
    assert row[150] == 0 < row[250] < row[450] < row[650]


def test_trail_joins_neither_two_ids_nor_across_a_loss():
    row = trail_of(at(100), at(200), at(300, id=2), at(400, id=2), LOST, at(500, id=2), at(600, id=2))
    assert (row[150:600:100] > 0).tolist() == [True, False, True, False, True]


def test_two_targets_keep_their_own_trails():
    image = drawn([{"tracks": (at(100), at(100, 2, y=600))}, {"tracks": (at(300, 2, y=600), at(300))}], trail=1)
    assert [image[y, 200].any() for y in (400, 500, 600)] == [True, False, True]


anywhere = st.floats(-300, 300) | st.sampled_from([np.nan, np.inf, -1e30, 1e8])


@pytest.mark.filterwarnings("ignore:invalid value")
@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(1, 90), st.integers(1, 90), st.tuples(*[anywhere] * 4), st.integers(0, 2))
def test_any_size_and_position_can_be_drawn(width, height, box, particles):
    [frame] = frames([np.zeros((height, width, 3), np.uint8)])
    points = np.reshape(box, (2, 2))[:particles]
    inputs = {
        "frame": frame,
        "tracks": (Track(0, 0, "tracking", *box, id=1), LOST),
        "cloud": Cloud(points, np.ones(particles), Box(*box)),
        "tree": Tree(points, np.ones(particles, int), np.array([[0, 1]])[: particles // 2]),
        "mask": Mask(np.full((3, 3), 255, np.uint8), Box(*box)),
    }
    [result] = run_node(Overlay, [inputs], show_boxes=True, show_centres=True)
    assert (result.size, result.captured) == (frame.size, frame.captured)
    assert not frame.image.any()


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.tuples(*[st.floats(-20, 60)] * 4), st.floats(1, 12))
def test_a_line_covers_the_pixels_within_its_radius(ends, width):
    image = np.zeros((30, 40, 3), np.uint8)
    canvas = Canvas(image)
    canvas.lines(ends, style.WHITE, width)
    start = complex(*ends[:2])
    end = complex(*ends[2:])
    pixels = np.arange(40) + 0.5 + 1j * (np.arange(30)[:, None] + 0.5) - start
    along = ((pixels * (end - start).conjugate()).real / (abs(end - start) ** 2 + 1e-12)).clip(0, 1)
    expected = (width * canvas.unit / 2 + 0.5 - abs(pixels - along * (end - start))).clip(0, 1)
    assert np.abs(image[..., 0] - 255 * expected).max() <= 1


def test_importing_the_nodes_loads_neither_numba_nor_opencv():
    program = "import sys, nodes.display.node; sys.exit('numba' in sys.modules or 'cv2' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)


def test_the_details_are_one_setting_or_message_away():
    inputs = {"frame": frames([BLACK])[0]} | EVERYTHING | {"mask": None}
    with Harness(Overlay, details=False, trail=0) as overlay:
        plain = overlay.step(**inputs).image
        overlay.control(ToggleDetails())
        assert not plain.any()
        assert np.array_equal(overlay.step(**inputs).image, run_node(Overlay, [inputs], trail=0)[0].image)


@pytest.mark.parametrize(("is_decided", "colour"), [(False, None), (True, "missed")])
def test_an_arc_takes_its_outcomes_colour_once_that_is_in(is_decided, colour):
    shot = Shot(1, 0, 0.0, 50.0, 7.0, None, None, "missed")
    image = drawn([{"shots": Scoreboard(arc=POINTS, shot=shot, is_decided=is_decided)}])
    assert tuple(image[300, 320]) == style.OUTCOMES[colour]
    assert image[550:, 500:780].any()
    assert not drawn([{"shots": Scoreboard()}]).any()
