import subprocess

import cv2
import numpy as np
import pytest

from nodes.segment import BACKGROUND, OBJECT, grabcut
from nodes.segment.editor import Drawing, Editor, Stroke
from tests.pipelines import ENGINE, wait_for
from tests.screen import virtual_screen

DISC = cv2.circle(np.zeros((600, 800), np.uint8), (400, 300), 150, 1, -1) > 0
PHOTO = np.where(DISC[..., None], (40, 180, 230), (120, 60, 30)).astype(np.uint8)


@pytest.fixture
def editor():
    editor = Editor(PHOTO, grabcut, max_size=(200, 200))
    editor.set_box((50, 25, 100, 100))
    return editor


def test_a_shrunk_view_gives_a_mask_with_full_size_edges(editor):
    assert editor.preview(editor.drawing).shape == (150, 200)
    assert np.count_nonzero(editor.full_mask() != DISC) < 100


def test_strokes_are_obeyed_outside_the_box_too_and_the_later_one_wins(editor):
    editor.paint(Stroke(OBJECT, 3, ((10, 10), (40, 10))))
    editor.paint(Stroke(BACKGROUND, 3, ((40, 10),)))
    editor.paint(Stroke(BACKGROUND, 3, ((100, 75),)))
    mask = editor.full_mask()
    assert mask[36:48, 40:130].all()
    assert not mask[40, 160]
    assert not mask[296:308, 396:408].any()


def test_undo_takes_back_every_kind_of_edit(editor):
    boxed = editor.drawing
    editor.mark_saved()
    editor.paint(Stroke(OBJECT, 3, ((10, 10),)))
    editor.start_over()
    assert not editor.full_mask().any()
    editor.undo()
    assert editor.is_unsaved
    editor.undo()
    assert (editor.drawing, editor.is_unsaved) == (boxed, False)
    editor.undo()
    editor.undo()
    assert editor.drawing == Drawing()


@pytest.mark.system
def test_box_paint_undo_and_save_in_the_window(tmp_path):
    cv2.imwrite(str(tmp_path / "disc.png"), PHOTO)
    command = [ENGINE, "segment", "disc.png"]
    with (
        virtual_screen() as screen,
        subprocess.Popen(command, cwd=tmp_path, env=screen.env, stdout=subprocess.PIPE, text=True) as process,
    ):

        def wait_until_shown(x, y, colour):
            wait_for(lambda: screen.picture(window)[y : y + 1, x : x + 1].ravel().tolist() == colour, 15)

        try:
            window = screen.window("Segment")
            wait_until_shown(700, 50, [120, 60, 30])
            screen.drag(window, (200, 100), (600, 500))
            wait_until_shown(700, 50, [40, 20, 10])
            screen.press(window, "b")
            screen.drag(window, (380, 300), (420, 300))
            wait_until_shown(400, 300, [0, 200, 0])
            screen.press(window, "f")
            screen.drag(window, (50, 50), (90, 50))
            wait_until_shown(70, 50, [255, 96, 0])
            screen.press(window, "u")
            wait_until_shown(70, 50, [40, 20, 10])

            # With unsaved work, the window comes back to say so.
            screen.close(window)
            wait_for(lambda: screen.window("Segment") != window)
            window = screen.window("Segment")
            wait_until_shown(400, 300, [0, 200, 0])
            screen.press(window, "s")
            assert process.stdout.readline().startswith("Wrote disc-mask.png")
            screen.press(window, "q")
            assert process.wait(30) == 0
        finally:
            process.kill()
    mask = cv2.imread(str(tmp_path / "disc-mask.png"), cv2.IMREAD_UNCHANGED)
    assert [mask[200, 400], mask[300, 400], mask[50, 70]] == [255, 0, 0]
