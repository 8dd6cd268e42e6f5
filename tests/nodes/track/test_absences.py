"""No method reports a target that is out of view, and each finds it again."""

import cv2
import numpy as np
import pytest

from engine.testing import frames, run_node
from nodes.colour.node import HsvMask
from nodes.messages import Box
from nodes.track.node import ParticleFilter
from nodes.track.object.embedding import hog_embedder
from nodes.track.object.network import load_embedder
from nodes.track.object.tracker import ObjectTracker
from nodes.track.settings import ObjectSettings

SIZE = 320, 180
LEAVES = 25
RETURNS = 85
END = 105
RADIUS = 10
ORANGE = 25, 80, 205
STEP = 1 / 30


def mottle(seed, size, grain, low=50, high=190):
    blocks = np.random.default_rng(seed).uniform(low, high, (size[1] // grain, size[0] // grain, 3))
    return cv2.resize(blocks.astype(np.uint8), size, interpolation=cv2.INTER_CUBIC)


def grey_room(seed):
    return mottle(seed, SIZE, 10)[..., :1].repeat(3, axis=2)


def ball_at(frame):
    return round(160 + 110 * np.sin(frame / 12)), round(150 - 110 * abs(np.sin(frame / 8)))


def ball_scene(absence):
    for frame in range(END):
        is_away = LEAVES <= frame < RETURNS
        image = grey_room(1 if is_away and absence == "cut" else 0)
        x, y = ball_at(frame)
        if not is_away:
            cv2.circle(image, (x, y), RADIUS, ORANGE, -1, cv2.LINE_AA)
        elif absence == "covered":
            cv2.rectangle(image, (x - 25, y - 25), (x + 25, y + 25), (150, 120, 90), -1)
        elif absence == "replaced":
            cv2.circle(image, ball_at(frame + 30), RADIUS, (40, 200, 60), -1, cv2.LINE_AA)
        yield image


def follow_ball(absence, method, is_chosen):
    shown = frames(ball_scene(absence))
    masks = [None] * END if method in ("ball", "object") else run_node(HsvMask, shown, colour="orange")
    x, y = ball_at(0)
    box = [x - RADIUS, y - RADIUS, 2 * RADIUS, 2 * RADIUS] if is_chosen else None
    inputs = [{"frame": frame, "mask": mask} for frame, mask in zip(shown, masks, strict=True)]
    return [result.track for result in run_node(ParticleFilter, inputs, method=method, box=box)]


def assert_found_again(tracks):
    assert tracks[LEAVES - 1].state == tracks[-1].state == "tracking"
    assert tracks[-1].box.centre == pytest.approx(ball_at(END - 1), abs=RADIUS)
    assert tracks[-1].id != tracks[LEAVES - 1].id


every_method = pytest.mark.parametrize(
    ("method", "is_chosen"),
    [("evidence", False), ("ball", False), ("ball", True), ("colour", False), ("centroid", False), ("object", True)],
)


@every_method
def test_a_cut_away_gives_lost_at_once_and_a_cut_back_finds_it(method, is_chosen):
    tracks = follow_ball("cut", method, is_chosen)
    assert {track.state for track in tracks[LEAVES:RETURNS]} == {"lost"}
    assert_found_again(tracks)


@every_method
@pytest.mark.parametrize("absence", ["gone", "covered"])
def test_a_target_that_is_away_for_two_seconds_is_not_reported(method, is_chosen, absence):
    tracks = follow_ball(absence, method, is_chosen)
    assert "tracking" not in {track.state for track in tracks[LEAVES + 2 : RETURNS]}
    assert {track.state for track in tracks[LEAVES + 18 : RETURNS]} == {"lost"}
    assert_found_again(tracks)


@pytest.mark.parametrize("method", ["ball", "object"])
def test_a_ball_of_another_colour_is_not_taken_for_the_chosen_one(method):
    tracks = follow_ball("replaced", method, is_chosen=True)
    assert "tracking" not in {track.state for track in tracks[LEAVES:RETURNS]}
    assert_found_again(tracks)


ROOM = mottle(0, SIZE, 8, (70, 80, 60), (160, 170, 140))
REDS = (0, 0, 90), (140, 110, 255)
TOY = mottle(1, (48, 48), 8, *REDS)
HOME = Box(60, 60, 40, 40)


@pytest.fixture(scope="module", params=["plain features", "the best at hand"])
def embedder(request):
    return hog_embedder if request.param == "plain features" else load_embedder()


def paste(room, *things):
    image = room.copy()
    for picture, (x, y, w, h) in things:
        placing = np.array([[w / picture.shape[1], 0, x], [0, h / picture.shape[0], y]])
        cv2.warpAffine(picture, placing, SIZE, image, cv2.INTER_LINEAR, cv2.BORDER_TRANSPARENT)
    return image


def follow(tracker, images):
    return [tracker.update(image, None, STEP)[0] for image in images]


def acquainted(embedder, *others):
    tracker = ObjectTracker(ObjectSettings(), np.random.default_rng(0), HOME, embedder=embedder)
    follow(tracker, [paste(ROOM, (TOY, HOME), *others)] * 30)
    return tracker


def assert_finds(tracker, image, box):
    last = follow(tracker, [image] * 20)[-1]
    assert last.state == "tracking"
    assert last.box.iou(box) > 0.5


def test_a_card_that_slides_over_the_object_is_not_learned(embedder):
    tracker = acquainted(embedder)
    card = mottle(2, (72, 72), 12, 40, 230)
    lefts = np.interp(range(70), (0, 12), (-12, 44))
    covered = follow(tracker, (paste(ROOM, (TOY, HOME), (card, Box(left, 44, 72, 72))) for left in lefts))
    assert "tracking" not in {estimate.state for estimate in covered[20:]}
    assert_finds(tracker, paste(ROOM, (TOY, HOME)), HOME)


def test_a_thing_of_the_same_colours_is_not_taken_while_the_object_is_gone(embedder):
    cupboard = mottle(3, (48, 48), 8, *REDS), Box(220, 90, 40, 40)
    tracker = acquainted(embedder, cupboard)
    assert "tracking" not in {estimate.state for estimate in follow(tracker, [paste(ROOM, cupboard)] * 60)}
    back = Box(140, 20, 28, 28)
    assert_finds(tracker, paste(ROOM, cupboard, (TOY[:, ::-1], back)), back)


def test_after_a_cut_only_the_object_itself_is_taken(embedder):
    tracker = acquainted(embedder)
    tracker.forget_position()
    red_room = mottle(4, SIZE, 8, *REDS)
    assert {estimate.state for estimate in follow(tracker, [red_room] * 40)} == {"lost"}
    tracker.forget_position()
    closer = Box(200, 70, 70, 70)
    assert_finds(tracker, paste(grey_room(5), (TOY, closer)), closer)


def test_an_identical_neighbour_does_not_discredit_the_object(embedder):
    twin = TOY, Box(220, 90, 40, 40)
    assert_finds(acquainted(embedder, twin), paste(ROOM, (TOY, HOME), twin), HOME)


def test_a_model_serves_other_features_and_one_without_patches_still_finds_the_object(embedder):
    model = acquainted(hog_embedder).model()
    without_patches = {name: array for name, array in model.items() if not name.startswith("verifier")}
    assert len(without_patches) < len(model)
    there = Box(200, 100, 40, 40)
    for stored in model, without_patches:
        tracker = ObjectTracker.from_model(ObjectSettings(), np.random.default_rng(0), stored, embedder=embedder)
        assert_finds(tracker, paste(ROOM, (TOY, there)), there)


@pytest.mark.parametrize("patches", [np.zeros((1, 8, 8, 3), np.uint8), np.zeros((1, 64, 64, 3)), np.uint8(3)])
def test_a_model_with_unfit_patches_is_refused(patches):
    model = acquainted(hog_embedder).model() | {"verifier_positives": patches}
    with pytest.raises(ValueError, match="verifier_positives"):
        ObjectTracker.from_model(ObjectSettings(), np.random.default_rng(0), model)
